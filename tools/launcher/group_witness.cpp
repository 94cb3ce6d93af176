#include "launcher/group_witness.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "launcher/signals.hpp"

namespace cistern::cli {
namespace {

// A signal to every process named "cistern" would look like one to the group, and be lost.
void take_another_name() {
  prctl(PR_SET_NAME, "signal-witness");
  std::fill_n(program_invocation_name, std::strlen(program_invocation_name), ' ');
}

[[noreturn]] void answer(const channel& questions) {
  std::map<int, std::multiset<pid_t>> senders_by_signal;
  while (const auto asked = questions.receive<siginfo_t>()) {
    auto& senders = senders_by_signal[asked->si_signo];
    const sigset_t wanted = set_of(asked->si_signo);
    const timespec at_once{};
    for (siginfo_t got{}; sigtimedwait(&wanted, &got, &at_once) > 0;) senders.insert(got.si_pid);

    const auto match = senders.find(asked->si_pid);
    questions.send(match != senders.end());
    if (match != senders.end()) senders.erase(match);
    // Only real-time signals queue. Repeats of any other have merged, and get no question.
    if (asked->si_signo < SIGRTMIN) senders.clear();
  }
  _exit(0);
}

}  // namespace

group_witness::group_witness() : process_{questions_.fork()} {
  if (process_ != 0) return;
  take_another_name();
  answer(questions_);
}

group_witness::~group_witness() {
  kill(process_, SIGKILL);
  waitpid(process_, nullptr, 0);
}

bool group_witness::also_received(const siginfo_t& signal) const {
  questions_.send(signal);
  // After SIGSTOP to the group, this process may be the only one that was continued. The witness
  // may not even have stopped yet.
  while (!questions_.is_ready()) {
    if (stop_signal_of(process_) != 0) kill(process_, SIGCONT);
  }
  return questions_.receive<bool>().value_or(false);
}

}  // namespace cistern::cli
