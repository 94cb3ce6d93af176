#include "runtime/sycl_timeline.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

#include "backend/backend.hpp"
#include "base/spin.hpp"
#include "runtime/graphs.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

using std::chrono::microseconds;

constexpr microseconds longest_hand_over{5000};

struct event_marker final : core::marker {
  event_marker(event_list list, std::optional<sycl::context> owner, microseconds delay)
      : events{std::move(list)}, context{std::move(owner)}, latency{delay} {}

  bool reached() override {
    return call_sycl("query an event",
                     [&] { return std::ranges::all_of(events, backend::has_finished); });
  }

  // The device's allowance starts once it has the marker.
  bool reached_promptly() override {
    if (latency == microseconds::zero()) return reached();
    core::spin_for(longest_hand_over, [&] {
      return reached() || std::ranges::none_of(events, backend::is_held_by_scheduler);
    });
    return core::spin_for(latency, [&] { return reached(); });
  }

  void wait() override {
    call_sycl("wait for an event", [&] {
      for (sycl::event e : events) e.wait();
    });
  }

  const event_list events;
  const std::optional<sycl::context> context;  // unknown for a user's events
  const microseconds latency;
};

}  // namespace

sycl_timeline::sycl_timeline(const sycl::queue& q, std::shared_ptr<error_log> errors)
    : timeline{q.is_in_order()},
      errors_{std::move(errors)},
      queue_{q},
      context_{q.get_context()},
      on_cpu_{q.get_device().is_cpu()} {}

sycl_timeline::~sycl_timeline() {
  process::get().retired.add(queue_);
  if (!on_release) return;
  // The runtime may touch the stream as it destroys the queue.
  std::ignore = sycl::queue{std::move(queue_)};
  on_release();
}

bool sycl_timeline::abandoned() const { return backend::has_only_handles(queue_, 1); }

// An adopted queue's handler is the user's code. Cistern's own guards the user's itself.
void sycl_timeline::report_errors() {
  std::optional<callback_scope> users_code;
  if (!errors_) users_code.emplace();
  queue_.throw_asynchronous();
  if (errors_) errors_->rethrow();
}

void sycl_timeline::abandon_errors() noexcept {
  if (!errors_) return;
  errors_->abandon();
  if (!exiting) queue_.throw_asynchronous();
}

void sycl_timeline::deliver_last_errors() noexcept {
  if (errors_) errors_->abandon();
  try {
    queue_.throw_asynchronous();
  } catch (...) {
    error_log::print_uncollected(std::current_exception());
  }
}

// On an out-of-order queue the question may cost more than a marker.
bool sycl_timeline::is_known_idle() {
  return in_order() && !has_native_work_ && backend::is_known_idle(queue_);
}

// An idle queue finishes a marker within a few microseconds on a GPU, and once a worker thread
// has woken on a CPU. The allowance is spent only where the alternative is a driver call.
std::shared_ptr<core::marker> sycl_timeline::submit_marker() {
  return call_sycl("submit a marker", [&]() -> std::shared_ptr<core::marker> {
    if (backend::is_recording_graph(queue_)) return nullptr;
    return std::make_shared<event_marker>(backend::mark(queue_), context_,
                                          microseconds{on_cpu_ ? 1000 : 100});
  });
}

void sycl_timeline::submit_wait(core::marker& point) {
  const auto* const marker = dynamic_cast<event_marker*>(&point);
  require_not_recording(queue_, "wait for other queues or events",
                        "make this call before the recording begins");
  if (marker == nullptr) return point.wait();  // work that SYCL does not know of
  if (marker->events.empty()) return;
  call_sycl("make one queue wait for another",
            [&] { backend::hold_until(queue_, marker->events, marker->context != context_); });
}

std::shared_ptr<core::timeline> timeline_of(const event_list& events) {
  return core::timeline_of(std::make_shared<event_marker>(events, std::nullopt, microseconds{0}));
}

}  // namespace cistern::detail
