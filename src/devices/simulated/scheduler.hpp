#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "order/timeline.hpp"

namespace cistern::simulated {

// Runs a simulated device's commands in the worst order that their dependencies allow. A command
// runs when somebody waits for it and, if the scheduler is eager, by chance before then. It runs on
// the thread that causes that. Thread-safe.
class scheduler {
public:
  class command;
  using command_ptr = std::shared_ptr<command>;

  // One call in `eagerness` runs some command unasked; 0 for none.
  scheduler(std::uint64_t seed, unsigned eagerness) : random_{seed}, eagerness_{eagerness} {}

  command_ptr submit(std::function<void()> body, std::vector<command_ptr> after);
  // A command that finishes only when it is opened, like a host task that blocks.
  command_ptr gate();
  // From now on it waits only for `after`, if that is given.
  void open(command& gate, command_ptr after = nullptr);

  // Runs all that no gate holds back.
  void run_all();
  // What the commands have thrown, such as for touching memory that is not mapped.
  std::vector<std::string> faults();

private:
  bool try_to_run(command& c);
  void run_by_chance();

  std::mutex mutex_;
  std::condition_variable opened_;
  std::mt19937_64 random_;
  const unsigned eagerness_;
  std::vector<command_ptr> pending_;
  std::vector<std::string> faults_;
};

class scheduler::command final : public core::marker, public std::enable_shared_from_this<command> {
public:
  explicit command(scheduler& owner) : owner_{owner} {}

  bool reached() override;
  bool reached_promptly() override;
  void wait() override;
  // Runs it, unless a gate holds it back.
  bool try_to_finish();
  [[nodiscard]] bool has_run() const { return has_run_; }

private:
  friend scheduler;

  scheduler& owner_;
  std::function<void()> body_;
  std::vector<command_ptr> after_;
  bool is_closed_ = false;
  std::atomic<bool> has_run_{false};
};

}  // namespace cistern::simulated
