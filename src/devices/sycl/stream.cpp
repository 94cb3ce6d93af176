#include "devices/sycl/stream.hpp"

#include <cstring>

#include "base/spin.hpp"
#include "devices/cuda/planes.hpp"
#include "devices/sycl/kernels.hpp"
#include "devices/sycl/retirement.hpp"

namespace cistern::on_sycl {
namespace {

namespace kernels = detail::kernels;
using core::marker;
using core::marker_ptr;
using std::chrono::microseconds;

}  // namespace

bool event_marker::reached() {
  return call_sycl("query an event",
                   [&] { return std::ranges::all_of(events, backend::has_finished); });
}

// The device's time starts once it has the marker.
bool event_marker::reached_promptly() {
  constexpr microseconds longest_hand_over{5000};
  if (latency_ == microseconds::zero()) return reached();
  core::spin_for(longest_hand_over, [&] {
    return reached() || std::ranges::none_of(events, backend::is_held_by_scheduler);
  });
  return core::spin_for(latency_, [&] { return reached(); });
}

void event_marker::wait() {
  call_sycl("wait for an event", [&] {
    for (sycl::event& e : events) e.wait();
  });
}

queue_stream::queue_stream(std::shared_ptr<context> home, sycl::queue q,
                           std::shared_ptr<core::error_log> log, std::function<void()> on_release)
    : stream{q.is_in_order(), std::move(log)},
      home_{std::move(home)},
      queue_{std::move(q)},
      is_profiling_{queue_.has_property<sycl::property::queue::enable_profiling>()},
      on_release_{std::move(on_release)} {}

queue_stream::~queue_stream() {
  retire(queue_);
  if (!on_release_) return;
  // The runtime may touch the native stream as it destroys the queue.
  std::ignore = sycl::queue{std::move(queue_)};
  on_release_();
}

// ---- Commands

// What a command must depend on in order to follow a marker: its own events, or else `bridged`.
// SYCL cannot wait for work that it does not know of, so then the host does.
const queue_stream::event_list& queue_stream::events_of(marker* point, event_list& bridged) {
  if (point == nullptr) return bridged;
  auto* const known = dynamic_cast<event_marker*>(point);
  if (known == nullptr) return point->wait(), bridged;
  if (known->address_space.value_or(address_space_) == address_space_) return known->events;
  if (known->reached()) return bridged;
  return bridged = call_sycl("wait for another context",
                             [&] { return backend::bridge(queue_, known->events); });
}

// A graph refuses some submissions that a queue accepts, such as one that follows an event from
// outside it.
template <class Submit>
sycl::event queue_stream::submit_or_explain(Submit submit) {
  return call_sycl("submit a command", [&] {
    try {
      return submit();
    } catch (const sycl::exception& failure) {
      if (failure.code() == sycl::errc::invalid)
        require_not_recording(*this, "submit this", failure.what());
      throw;
    }
  });
}

template <class Submit>
marker_ptr queue_stream::command(marker* after, Submit submit) {
  event_list bridged;
  const event_list& earlier = events_of(after, bridged);
  event_list done;
  done.push_back(submit_or_explain([&] { return submit(earlier); }));
  return std::make_shared<event_marker>(std::move(done), address_space_);
}

template <class Commands>
marker_ptr queue_stream::group_after(marker* after, Commands commands) {
  return command(after, [&](const event_list& earlier) {
    return queue_.submit([&](sycl::handler& group) {
      if (!earlier.empty()) group.depends_on(earlier);
      commands(group);
    });
  });
}

marker_ptr queue_stream::launch(marker* after, const kernels::any& kernel) {
  const detail::kernel_set& compiled = *kernels_for(home_->owner());
  return group_after(after, [&](sycl::handler& group) { compiled.launch(group, kernel); });
}

sycl::event queue_stream::submit_group(const std::function<void(sycl::handler&)>& commands) {
  return submit_or_explain([&] { return queue_.submit(commands); });
}

marker_ptr queue_stream::copy(const core::byte_copy& what, marker* after) {
  const auto is_on_host = [&](const void* end) {
    const kind where = home_->classify(end);
    return where == kind::host || where == kind::pinned;
  };
  if (!backend::orders_host_copies(home_->owner().handle) && is_on_host(what.from) &&
      is_on_host(what.to))
    return copy_between_host_ends(what, after);
  return command(after, [&](const event_list& earlier) {
    return earlier.empty() ? queue_.memcpy(what.to, what.from, what.bytes)
                           : queue_.memcpy(what.to, what.from, what.bytes, earlier);
  });
}

// For a runtime whose own copy would leave the queue's order.
marker_ptr queue_stream::copy_between_host_ends(const core::byte_copy& what, marker* after) {
  if (home_->owner().has_kernels() && home_->classify(what.from) == kind::pinned &&
      home_->classify(what.to) == kind::pinned) {
    return launch(after, kernels::copy_range{what});
  }
  do_nothing(after, false)->wait();
  std::memcpy(what.to, what.from, what.bytes);
  return do_nothing(after, false);
}

template <class Word>
marker_ptr queue_stream::fill_words(std::span<std::byte> to, std::span<const std::byte> value,
                                    marker* after) {
  Word word{};
  std::memcpy(&word, value.data(), sizeof word);
  return command(after, [&](const event_list& earlier) {
    return queue_.fill(to.data(), word, to.size() / sizeof word, earlier);
  });
}

// Runtimes' own fills are up to two hundred times slower than memset for values wider than 4 bytes.
marker_ptr queue_stream::fill(std::span<std::byte> to, std::span<const std::byte> value,
                              marker* after) {
  if (value.size() == 1) {
    return command(after, [&](const event_list& earlier) {
      return queue_.memset(to.data(), std::to_integer<int>(value.front()), to.size(), earlier);
    });
  }
  if (home_->owner().is_cpu && to.size() <= short_fill &&
      core::address_of(to.data()) % value.size() == 0) {
    if (value.size() == 2) return fill_words<std::uint16_t>(to, value, after);
    if (value.size() == 4) return fill_words<std::uint32_t>(to, value, after);
    if (value.size() == 8) return fill_words<std::uint64_t>(to, value, after);
    if (value.size() == 16) return fill_words<std::array<std::uint64_t, 2>>(to, value, after);
  }
  return launch(after, kernels::fill(to, value));
}

marker_ptr queue_stream::copy_box(const core::strided& to, const core::strided& from,
                                  std::size_t offset, std::size_t bytes, marker* after) {
  const auto part = backend::has_plane_dma(queue_)
                        ? on_cuda::planes_for_dma(*home_, to, from, offset, bytes)
                        : std::nullopt;
  if (!part) return launch(after, kernels::copy_box(to, from, offset, bytes));
  return group_after(
      after, [&](sycl::handler& group) { backend::copy_plane(group, part->to, part->from); });
}

marker_ptr queue_stream::copy_many(std::span<const core::byte_copy> table, marker* after) {
  return launch(after, kernels::copy_pieces{table.data(), table.size()});
}

marker_ptr queue_stream::prefetch(std::span<std::byte> memory, marker* after) {
  if (!backend::can_prefetch(home_->owner().handle)) return do_nothing(after, false);
  return command(after, [&](const event_list& earlier) {
    return queue_.prefetch(memory.data(), memory.size(), earlier);
  });
}

marker_ptr queue_stream::do_nothing(marker* after, bool timed) {
  return command(after, [&](const event_list& earlier) {
    return timed ? backend::submit_timestamp(queue_, earlier)
                 : backend::submit_nothing(queue_, earlier);
  });
}

void queue_stream::flush() {
  backend::flush();
  backend::submit_batch(queue_);
}

// ---- Progress

// An idle queue finishes a marker within a few microseconds on a GPU, and once a worker thread
// has woken on a CPU. A queue that can say whether it is idle needs no such time.
marker_ptr queue_stream::submit_marker() {
  if (is_recording()) return nullptr;
  const bool was_asked = in_order() && !has_native_work && backend::can_ask_if_empty(queue_);
  const microseconds wake_up{home_->owner().is_cpu ? 1000 : 100};
  const microseconds latency = was_asked ? microseconds::zero() : wake_up;
  return std::make_shared<event_marker>(
      call_sycl("submit a marker", [&] { return backend::mark(queue_); }), address_space_, latency);
}

void queue_stream::submit_wait(marker& point) {
  require_not_recording(*this, "wait for other queues or events",
                        "make this call before the recording begins");
  event_list bridged;
  const event_list& events = events_of(&point, bridged);
  if (events.empty()) return;
  call_sycl("make one queue wait for another", [&] { backend::hold_until(queue_, events); });
}

bool queue_stream::is_idle() { return !has_native_work && backend::is_known_idle(queue_); }

void queue_stream::synchronize() {
  if (has_native_work) return do_nothing(nullptr, false)->wait();
  call_sycl("wait for a queue", [&] { queue_.wait(); });
}

bool queue_stream::wait_for_driver() { return backend::wait_for_driver(queue_); }

bool queue_stream::has_handed_over_all() {
  return call_sycl("query a queue", [&] { return backend::has_handed_over_all(queue_); });
}

void queue_stream::deliver_errors() { queue_.throw_asynchronous(); }

// ---- Facts

bool queue_stream::is_recording() const { return backend::is_recording_graph(queue_); }
std::weak_ptr<const void> queue_stream::graph() const { return backend::graph_of(queue_); }
bool queue_stream::is_dropped() const { return backend::is_last_handle(queue_); }

void* queue_stream::native() {
  void* const result = call_sycl("get a native stream", [&] { return backend::stream_of(queue_); });
  has_native_work = true;
  return result;
}

}  // namespace cistern::on_sycl
