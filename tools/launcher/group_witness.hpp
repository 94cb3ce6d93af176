#pragma once

#include <csignal>

#include "launcher/channel.hpp"

namespace cistern::cli {

// Tells whether a signal was sent to the whole process group, or to this process alone.
//
// A signal does not say that itself. So an idle child stays in the group, and is asked whether it
// got the signal too. Linux signals the newest member of a group first, so the child has its copy
// by the time that this process can ask. Every signal must be blocked when the witness is made.
class group_witness {
public:
  group_witness();
  group_witness(const group_witness&) = delete;
  group_witness& operator=(const group_witness&) = delete;
  ~group_witness();

  // Ask once about each signal that this process receives.
  [[nodiscard]] bool also_received(const siginfo_t& signal) const;

private:
  channel questions_;
  pid_t process_;
};

}  // namespace cistern::cli
