#include "devices/simulated/stream.hpp"

#include "devices/simulated/device.hpp"

namespace cistern::simulated {
namespace {

using core::marker;
using core::marker_ptr;
using command_list = std::vector<scheduler::command_ptr>;

// Work that is not the device's is waited for by the host, as on a real one.
command_list commands_of(marker* point) {
  if (auto* const known = dynamic_cast<scheduler::command*>(point))
    return {known->shared_from_this()};
  if (point != nullptr) point->wait();
  return {};
}

void forget_finished(command_list& commands) {
  std::erase_if(commands, [](const auto& c) { return c->has_run(); });
}

}  // namespace

stream::stream(gpu& on, bool in_order, std::shared_ptr<core::error_log> log)
    : core::stream{in_order, std::move(log)}, device_{on} {
  ++on.streams_made;
}

marker_ptr stream::launch(kernel body, marker* after) {
  command_list earlier = commands_of(after);
  const std::lock_guard lock{mutex_};
  if (is_recording_) {
    if (body) graph_->push_back(std::move(body));
    return device_.commands.submit({}, {});
  }
  forget_finished(awaited_);
  forget_finished(unfinished_);
  earlier.insert(earlier.end(), awaited_.begin(), awaited_.end());
  const auto done = device_.commands.submit(std::move(body), std::move(earlier));
  unfinished_.push_back(done);
  if (in_order()) awaited_ = unfinished_ = {done};
  return done;
}

void stream::submit_wait(marker& point) {
  require_not_recording(*this, "wait for other queues or events");
  const command_list others = commands_of(&point);
  const std::lock_guard lock{mutex_};
  awaited_.insert(awaited_.end(), others.begin(), others.end());
  unfinished_.insert(unfinished_.end(), others.begin(), others.end());
}

marker_ptr stream::submit_marker() {
  const std::lock_guard lock{mutex_};
  return is_recording_ ? nullptr : device_.commands.submit({}, unfinished_);
}

bool stream::is_idle() {
  const std::lock_guard lock{mutex_};
  forget_finished(unfinished_);
  return unfinished_.empty() && !is_recording_;
}

void stream::synchronize() { submit_marker()->wait(); }

void stream::fail(const std::exception_ptr& failure) {
  const marker_ptr due = launch({});
  const std::lock_guard lock{mutex_};
  failures_.emplace_back(due, failure);
}

void stream::deliver_errors() {
  std::unique_lock lock{mutex_};
  while (!failures_.empty() && failures_.front().first->reached()) {
    const std::exception_ptr failure = failures_.front().second;
    failures_.erase(failures_.begin());
    lock.unlock();
    errors->receive(failure);
    lock.lock();
  }
}

void stream::begin_recording() {
  const std::lock_guard lock{mutex_};
  graph_ = std::make_shared<recorded_graph>();
  is_recording_ = true;
}

std::shared_ptr<const stream::recorded_graph> stream::end_recording() {
  const std::lock_guard lock{mutex_};
  is_recording_ = false;
  return std::move(graph_);
}

void stream::replay(const recorded_graph& graph) {
  launch([graph] {
    for (const kernel& k : graph) k();
  });
}

marker_ptr stream::copy(const core::byte_copy& what, marker* after) {
  return launch([&on = device_, what] { on.move(what); }, after);
}

marker_ptr stream::fill(std::span<std::byte> to, std::span<const std::byte> value, marker* after) {
  std::vector<std::byte> pattern{value.begin(), value.end()};
  while (pattern.size() < std::min(to.size(), core::KiB))
    pattern.insert(pattern.end(), value.begin(), value.end());
  return launch(
      [&on = device_, to, pattern] {
        for (std::size_t done = 0; done < to.size(); done += pattern.size())
          on.move({to.data() + done, pattern.data(), std::min(pattern.size(), to.size() - done)});
      },
      after);
}

marker_ptr stream::copy_box(const core::strided& to, const core::strided& from, std::size_t offset,
                            std::size_t bytes, marker* after) {
  return launch(
      [=, &on = device_] {
        std::vector<std::byte> rows(bytes);
        std::byte* next = rows.data();
        from.for_each_part(offset, bytes, [&](std::byte* part, std::size_t size) {
          on.move({std::exchange(next, next + size), part, size});
        });
        next = rows.data();
        to.for_each_part(offset, bytes, [&](std::byte* part, std::size_t size) {
          on.move({part, std::exchange(next, next + size), size});
        });
      },
      after);
}

marker_ptr stream::copy_many(std::span<const core::byte_copy> table, marker* after) {
  return launch(
      [&on = device_, table] {
        for (const core::byte_copy& what : table) on.move(what);
      },
      after);
}

marker_ptr stream::prefetch(std::span<std::byte> /*memory*/, marker* after) {
  return launch({}, after);
}

marker_ptr stream::do_nothing(marker* after, bool /*timed*/) { return launch({}, after); }

void* stream::native() { throw unsupported{"a simulated device has no native streams"}; }

}  // namespace cistern::simulated
