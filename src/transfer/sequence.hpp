#pragma once

#include <cistern/event.hpp>

#include <optional>

#include "backend/backend.hpp"
#include "runtime/graphs.hpp"
#include "transfer/transfer.hpp"

namespace cistern::transfer {

// The commands of one transfer: each after the one before, on any kind of queue.
class sequence {
public:
  sequence(queue_state& q, const event_list& after)
      : state_{q}, queue_{q.for_submitting()}, after_{after} {
    if (q.group) q.order->wait(q.order->now());
    if (after.empty() && !q.timeline->in_order()) {
      detail::require_not_recording(queue_, "follow all earlier work",
                                    "it is out of order, so give events");
      after_ = backend::mark(queue_);
    }
  }

  // `command` submits one command to the queue, after the events, and returns its event.
  template <class Command>
  void submit(Command command) {
    sycl::event done = detail::submit_or_explain(queue_, [&] { return command(queue_, after_); });
    after_.clear();
    if (!state_.timeline->in_order()) after_.push_back(done);
    if (last_ && !first_) first_ = std::move(last_);
    last_ = std::move(done);
    has_finished_ = false;
  }

  // `kernel` gives a command group its command.
  template <class Kernel>
  void launch(Kernel kernel) {
    submit([&](sycl::queue& q, const event_list& after) {
      return q.submit([&](sycl::handler& group) {
        if (!after.empty()) group.depends_on(after);
        kernel(group);
      });
    });
  }

  // Part of the transfer ran elsewhere, after wait(), and has finished. Its event saves a marker.
  void note_finished(sycl::event done) {
    if (!last_) last_ = std::move(done);
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    submit([&](sycl::queue& q, const event_list& after) {
      return after.empty() ? q.memcpy(to, from, bytes) : q.memcpy(to, from, bytes, after);
    });
  }

  // On a profiling queue, gives the host's part of a transfer a start or an end on the device's
  // clock. It waits, or a busy device could read its clock only after the host's part had ended.
  void note_time() {
    if (!queue_.has_property<sycl::property::queue::enable_profiling>()) return;
    submit(backend::submit_timestamp);
    wait_quietly();
  }

  // Blocks until all that comes before this point has finished.
  void wait() {
    will_wait();
    if (has_finished_) return;
    if (last_ || !after_.empty()) {
      wait_quietly();
      state_.timeline->report_errors();
    } else if (state_.timeline->in_order()) {
      state_.drain();
    }
    has_finished_ = true;
  }

  // The same, but runs no asynchronous handler: for use under the engine's lock.
  void wait_quietly() {
    if (last_) {
      last_->wait();
    } else {
      backend::submit_nothing(queue_, after_).wait();
    }
  }

  // For a transfer that must wait: call this before its first command.
  void will_wait() const { detail::require_not_recording(queue_, "wait for this transfer"); }

  // Sets the transfer going. Even one of nothing has an event that follows what it should.
  event finish() && {
    if (!last_) submit(backend::submit_nothing);
    backend::flush();
    return event{std::move(*last_), std::move(first_)};
  }

private:
  queue_state& state_;
  sycl::queue& queue_;
  event_list after_;
  std::optional<sycl::event> first_;
  std::optional<sycl::event> last_;
  bool has_finished_ = false;
};

}  // namespace cistern::transfer
