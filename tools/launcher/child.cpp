#include "launcher/child.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>
#include <cistern/error.hpp>

#include <system_error>

#include "base/text.hpp"
#include "launcher/channel.hpp"
#include "launcher/group_witness.hpp"
#include "launcher/signals.hpp"

namespace cistern::cli {
namespace {

// What the program would have inherited, had it been started directly.
struct signal_settings {
  sigset_t blocked;
  sighandler_t on_child;
};

signal_settings block_every_signal() {
  signal_settings before{};
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before.blocked);
  before.on_child = std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, the child's status is lost
  return before;
}

// Runs in the child. It starts the program when the launcher says so, or sends back errno.
[[noreturn]] void become(const std::vector<std::string>& program, const signal_settings& settings,
                         const channel& launcher) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // the launcher cannot pass that signal on
  if (launcher.receive<bool>()) {
    std::vector<char*> words;
    words.reserve(program.size() + 1);
    for (const std::string& word : program) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    std::signal(SIGCHLD, settings.on_child);
    pthread_sigmask(SIG_SETMASK, &settings.blocked, nullptr);
    execvp(words.front(), words.data());
    launcher.send(errno);
  }
  _exit(EXIT_FAILURE);
}

// Lets a signal take its default action on this process. Returns if that is to stop.
void submit_to(int signal) {
  const sigset_t only = set_of(signal);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
}

void pass_on(const siginfo_t& sent, pid_t child, const group_witness& witness) {
  const int signal = sent.si_signo;
  const bool is_news_of_a_child = signal == SIGCHLD && sent.si_code > 0;
  if (is_news_of_a_child) return;
  const bool has_arrived = witness.also_received(sent) && getpgid(child) == getpgrp();
  // A stop that was passed on late may have overtaken the group's SIGCONT.
  const bool is_left_stopped = signal == SIGCONT && stop_signal_of(child) != 0;
  if ((has_arrived && !is_left_stopped) || sent.si_pid == child) return;
  if (sent.si_code == SI_QUEUE) {
    sigqueue(child, signal, sent.si_value);
  } else {
    kill(child, signal);
  }
}

bool is_pending(int signal) {
  sigset_t pending;
  sigpending(&pending);
  return sigismember(&pending, signal) == 1;
}

int relay_signals_until_exit(pid_t child, const group_witness& witness) {
  sigset_t all;
  sigfillset(&all);
  bool is_asked_to_stop = false;
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    // A shell watches this process, so it stops too, but only once the program has. A program that
    // is stopped directly may also be continued directly, which would leave this process stopped.
    if (is_asked_to_stop && !is_pending(SIGCONT)) {
      if (const int stop = stop_signal_of(child); stop != 0) submit_to(stop);
    }
    siginfo_t sent{};
    const int signal = sigwaitinfo(&all, &sent);
    if (signal < 0) continue;
    pass_on(sent, child, witness);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) is_asked_to_stop = true;
    if (signal == SIGCONT) is_asked_to_stop = false;
  }
  return status;
}

}  // namespace

// The program stays in this process group, so that it shares the terminal with the rest of a
// pipeline or a script, as it would without the launcher.
int run_child(const std::vector<std::string>& program) {
  const signal_settings inherited = block_every_signal();
  channel start;
  const pid_t child = start.fork();
  if (child == 0) become(program, inherited, start);

  const group_witness witness;
  start.send(true);
  if (const auto failure = start.receive<int>()) {
    waitpid(child, nullptr, 0);
    throw invalid_argument{fmt::format("cannot run {}: {}", program.front(),
                                       std::generic_category().message(*failure))};
  }
  return relay_signals_until_exit(child, witness);
}

int end_like(int wait_status) {
  if (!WIFSIGNALED(wait_status)) return WEXITSTATUS(wait_status);
  const rlimit no_core{0, 0};  // the child's is the one that matters
  setrlimit(RLIMIT_CORE, &no_core);
  submit_to(WTERMSIG(wait_status));
  return 128 + WTERMSIG(wait_status);
}

}  // namespace cistern::cli
