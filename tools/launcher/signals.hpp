#pragma once

#include <sys/wait.h>

#include <csignal>

namespace cistern::cli {

inline sigset_t set_of(int signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, signal);
  return set;
}

// The signal that keeps a child stopped, or 0 if it is not stopped.
inline int stop_signal_of(pid_t child) {
  siginfo_t state{};
  waitid(P_PID, child, &state, WSTOPPED | WNOHANG | WNOWAIT);
  return state.si_status;
}

}  // namespace cistern::cli
