#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace cistern::core {

// A moment on a timeline. It has passed once all work submitted before it has finished.
// Ticket 0 has always passed.
using ticket = std::uint64_t;

// A point in a queue's work, as the device sees it.
class marker {
public:
  virtual ~marker() = default;

  [[nodiscard]] virtual bool reached() = 0;

  // As reached(), but allows for the moment that an idle queue takes to notice a new marker.
  [[nodiscard]] virtual bool reached_promptly() { return reached(); }

  virtual void wait() = 0;
};

// All that the pool knows of a queue. Reading the time is one load. A marker costs about forty
// pool operations, so one is submitted only when somebody needs to know, and it then answers for
// every ticket read since the last.
class timeline {
public:
  explicit timeline(bool in_order);
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  virtual ~timeline() = default;

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] bool in_order() const { return in_order_; }
  [[nodiscard]] ticket now() const { return now_.load(); }

  // From what is already known: this never calls the device.
  [[nodiscard]] bool passed(ticket t) const { return t <= passed_.load(std::memory_order_acquire); }

  // Asks the device, without blocking.
  bool poll(ticket t);

  // Blocks the host until `t` has passed.
  void wait(ticket t);

  // Makes work submitted here from now on wait for `t` on `other`.
  void follow(timeline& other, ticket t);

  // Runs `wait_for_all`, which must drain the queue, and learns from it without a marker.
  template <class Wait>
  void drain(Wait wait_for_all) {
    const ticket t = now_++;
    wait_for_all();
    note_passed(t);
  }

  // Whether nobody can submit to the queue any more.
  [[nodiscard]] virtual bool abandoned() const { return false; }

protected:
  // A marker behind all work so far, or null while the queue is recording a graph.
  virtual std::shared_ptr<marker> submit_marker() = 0;
  virtual void submit_wait(marker& point) = 0;

private:
  struct mark {
    ticket covers = 0;
    std::shared_ptr<marker> point;
  };

  mark first_mark_from(ticket t);
  mark new_mark();
  mark mark_for(ticket t);
  void note_passed(ticket t);

  std::atomic<ticket> now_{1};
  std::atomic<ticket> passed_{0};
  const bool in_order_;
  const std::uint64_t id_;  // unlike an address, never reused

  std::mutex mutex_;  // never held across a call to the device
  std::map<ticket, std::shared_ptr<marker>> outstanding_;
  std::uint64_t followed_id_ = 0;  // the latest follow(), so that it is not submitted twice
  ticket followed_until_ = 0;
};

// Work that is known only by its marker, such as a user's events. Its ticket is 1.
std::shared_ptr<timeline> timeline_of(std::shared_ptr<marker> point);

}  // namespace cistern::core
