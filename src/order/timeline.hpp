#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace cistern::core {

// A moment on a timeline. It has passed once all work submitted before it has finished.
// Epoch 0 has always passed.
using epoch = std::uint64_t;

// A point in a queue's work, as the device sees it.
class marker {
public:
  virtual ~marker() = default;

  [[nodiscard]] virtual bool reached() = 0;

  // As reached(), but allows for the moment that an idle queue takes to notice a new marker.
  [[nodiscard]] virtual bool reached_promptly() { return reached(); }

  virtual void wait() = 0;
};

using marker_ptr = std::shared_ptr<marker>;

// All that the pool knows of a queue. Reading the time is one load. A marker costs about forty
// pool operations, so one is submitted only when somebody needs to know, and it then answers for
// every epoch read since the last.
class timeline {
public:
  explicit timeline(bool in_order);
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  virtual ~timeline() = default;

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] bool in_order() const { return in_order_; }
  [[nodiscard]] epoch now() const { return now_.load(); }

  // From what is already known: this never calls the device.
  [[nodiscard]] bool passed(epoch t) const { return t <= passed_.load(std::memory_order_acquire); }

  // Asks the device, without blocking.
  bool poll(epoch t);

  // Blocks the host until `t` has passed.
  void wait(epoch t);

  // Submits a marker behind the work so far, so that whoever asks later need not wait for more.
  void mark_now();

  // Makes work submitted here from now on wait for `t` on `other`.
  void follow(timeline& other, epoch t);

  // Runs `wait_for_all`, which must drain the queue, and learns from it without a marker.
  template <class Wait>
  void drain(Wait wait_for_all) {
    const epoch t = now_++;
    wait_for_all();
    note_passed(t);
  }

  // Whether nobody can submit to the queue any more.
  [[nodiscard]] virtual bool abandoned() const { return false; }
  // Whether its commands go into a graph. It takes nanoseconds, and may be asked under any lock.
  [[nodiscard]] virtual bool is_recording() const { return false; }

protected:
  // Whether all work so far is known to have finished, where that is cheaper to ask than to mark.
  [[nodiscard]] virtual bool is_known_idle() { return false; }

  // A marker behind all work so far, or null while the queue is recording a graph.
  virtual marker_ptr submit_marker() = 0;
  virtual void submit_wait(marker& point) = 0;

private:
  struct mark {
    epoch covers = 0;
    marker_ptr point;
  };

  mark first_mark_from(epoch t);
  mark new_mark();
  mark mark_for(epoch t);
  void retire_finished_marks();
  void note_passed(epoch t);

  std::atomic<epoch> now_{1};
  std::atomic<epoch> passed_{0};
  const bool in_order_;
  const std::uint64_t id_;  // unlike an address, never reused

  std::mutex mutex_;  // never held across a call to the device
  std::map<epoch, marker_ptr> outstanding_;
  std::uint64_t followed_id_ = 0;  // the latest follow(), so that it is not submitted twice
  epoch followed_until_ = 0;
};

// Work that is known only by its marker, such as a user's events. It has one epoch.
inline constexpr epoch only_epoch = 1;
std::shared_ptr<timeline> timeline_of(marker_ptr point);

}  // namespace cistern::core
