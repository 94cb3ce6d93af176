#include "devices/simulated/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace cistern::simulated {

scheduler::command_ptr scheduler::submit(std::function<void()> body,
                                         std::vector<command_ptr> after) {
  auto c = std::make_shared<command>(*this);
  c->body_ = std::move(body);
  c->after_ = std::move(after);
  const std::lock_guard lock{mutex_};
  std::ranges::shuffle(c->after_, random_);
  if (pending_.size() == pending_.capacity())
    std::erase_if(pending_, [](const command_ptr& p) { return p->has_run(); });
  pending_.push_back(c);
  run_by_chance();
  return c;
}

scheduler::command_ptr scheduler::gate() {
  auto c = std::make_shared<command>(*this);
  c->is_closed_ = true;
  return c;
}

void scheduler::open(command& gate, command_ptr after) {
  const std::lock_guard lock{mutex_};
  if (after) gate.after_.push_back(std::move(after));
  gate.is_closed_ = false;
  opened_.notify_all();
}

void scheduler::run_all() {
  const std::lock_guard lock{mutex_};
  std::ranges::shuffle(pending_, random_);
  std::erase_if(pending_, [&](const command_ptr& c) { return try_to_run(*c); });
}

std::vector<std::string> scheduler::faults() {
  const std::lock_guard lock{mutex_};
  return std::exchange(faults_, {});
}

// A queue may be thousands of commands deep, so this keeps its own stack.
bool scheduler::try_to_run(command& c) {
  for (std::vector<command*> stack{&c}; !stack.empty();) {
    command& top = *stack.back();
    if (top.is_closed_) return false;
    while (!top.after_.empty() && top.after_.back()->has_run()) top.after_.pop_back();
    if (!top.after_.empty()) {
      stack.push_back(top.after_.back().get());
      continue;
    }
    try {
      if (top.body_) std::exchange(top.body_, {})();
    } catch (const std::exception& fault) {
      faults_.emplace_back(fault.what());
    }
    top.has_run_ = true;
    stack.pop_back();
  }
  return true;
}

void scheduler::run_by_chance() {
  if (eagerness_ != 0 && !pending_.empty() && random_() % eagerness_ == 0)
    try_to_run(*pending_[random_() % pending_.size()]);
}

bool scheduler::command::reached() {
  const std::lock_guard lock{owner_.mutex_};
  owner_.run_by_chance();
  if (owner_.eagerness_ != 0 && owner_.random_() % owner_.eagerness_ == 0) owner_.try_to_run(*this);
  return has_run_;
}

bool scheduler::command::reached_promptly() {
  const std::lock_guard lock{owner_.mutex_};
  return std::ranges::all_of(after_, &command::has_run) && owner_.try_to_run(*this);
}

bool scheduler::command::try_to_finish() {
  const std::lock_guard lock{owner_.mutex_};
  return owner_.try_to_run(*this);
}

void scheduler::command::wait() {
  std::unique_lock lock{owner_.mutex_};
  owner_.opened_.wait(lock, [&] { return owner_.try_to_run(*this); });
}

}  // namespace cistern::simulated
