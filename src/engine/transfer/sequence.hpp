#pragma once

#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

// The markers of a transfer's last command and, if there were several, of its first.
struct submitted {
  core::marker_ptr last;
  core::marker_ptr first;
};

// The commands of one transfer: each after the one before, on any kind of queue.
class sequence {
public:
  sequence(queue_state& q, core::marker_ptr after) : queue_{q}, after_{std::move(after)} {
    core::require_unforked();
    if (q.group) q.order->wait(q.order->now());
    if (!after_ && !stream_.in_order()) {
      require_not_recording(stream_, "follow all earlier work",
                            "it is out of order, so give events");
      after_ = stream_.submit_marker();
    }
  }

  // Calls a command of the stream with these arguments.
  template <class Command, class... Arguments>
  const core::marker_ptr& submit(Command command, const Arguments&... arguments) {
    return note((stream_.*command)(arguments..., after_.get()));
  }
  const core::marker_ptr& copy(const core::byte_copy& what) {
    return submit(&core::stream::copy, what);
  }

  // Part of the transfer ran elsewhere, after wait(), and has finished. That saves a marker.
  void note_finished(core::marker_ptr done) {
    if (!result_.last) result_.last = std::move(done);
  }

  // Runs the host's part of a transfer, once all before it has finished. On a profiling queue it
  // gets a start and an end on the device's clock.
  template <class Work>
  void on_host(Work work) {
    wait();
    note_time();
    work();
    note_time();
  }

  // For a part that other queues run. submit(marker) starts it behind that marker, and returns the
  // marker of its end. The host goes on.
  template <class Submit>
  void on_other_queues(Submit submit) {
    const bool timed = stream_.is_profiling();
    const core::marker_ptr end = submit(*note(stream_.do_nothing(after_.get(), timed)));
    note(stream_.do_nothing(end.get(), timed));
  }

  // It waits, or a busy device could read its clock only after the host's part had ended.
  void note_time() {
    if (stream_.is_profiling()) note(stream_.do_nothing(after_.get(), true))->wait();
  }

  // Blocks until all that comes before this point has finished.
  void wait() {
    will_wait();
    if (has_finished_) return;
    if (result_.last || after_) {
      (result_.last ? result_.last : stream_.do_nothing(after_.get(), false))->wait();
      queue_.report_errors();
    } else {
      queue_.drain();
    }
    has_finished_ = true;
  }

  // For a transfer that must wait: call this before its first command.
  void will_wait() const { require_not_recording(stream_, "wait for this transfer"); }

  // Sets the transfer going. Even one of nothing has a marker that follows what it should.
  submitted finish() && {
    if (!result_.last) note(stream_.do_nothing(after_.get(), false));
    stream_.flush();
    return std::move(result_);
  }

private:
  const core::marker_ptr& note(core::marker_ptr done) {
    after_ = stream_.in_order() ? nullptr : done;
    if (!result_.first) result_.first = std::move(result_.last);
    has_finished_ = false;
    return result_.last = std::move(done);
  }

  queue_state& queue_;
  core::stream& stream_ = *queue_.stream;
  core::marker_ptr after_;
  submitted result_;
  bool has_finished_ = false;
};

}  // namespace cistern::engine
