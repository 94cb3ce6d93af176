/// @file
/// Pageable memory: a copy into a new vector, and two ways to copy without holding up the host, on
/// another thread or by pinning.
#pragma once

#include <cistern/export.h>
#include <cistern/detail/fresh_vector.hpp>
#include <cistern/transfer.hpp>

#include <chrono>
#include <future>
#include <utility>

namespace cistern {

/// The contents of any range, after the queue's earlier work. For a large one, this is several
/// times faster than making a vector and copying into it.
template <memory_range From>
auto to_vector(queue_ref q, From&& from) {
  auto values = detail::fresh_vector<std::remove_const_t<element_of<From>>>(view_of(from).size());
  cistern::copy(q, from, values);
  return values;
}

/// A copy that runs beside its queue. Only wait() or the destructor ends it: work submitted to the
/// queue meanwhile does not follow it, and must leave both ends alone.
class [[nodiscard]] CISTERN_API background_copy {
public:
  /// One that has ended.
  background_copy() = default;
  explicit background_copy(std::future<void> done) noexcept : done_{std::move(done)} {}

  background_copy(background_copy&&) noexcept = default;
  background_copy& operator=(background_copy&& other) noexcept {
    background_copy former{std::exchange(done_, std::move(other.done_))};
    return *this;
  }

  /// Waits. A failure can only be printed.
  ~background_copy();

  /// Whether wait() would return at once.
  [[nodiscard]] bool ready() const {
    return !done_.valid() || done_.wait_for(std::chrono::seconds{0}) == std::future_status::ready;
  }

  /// Blocks until the copy has finished, and throws what it failed with.
  void wait() {
    if (done_.valid()) done_.get();
  }

private:
  std::future<void> done_;
};

/// Checks the ranges, starts a copy after the queue's work so far and `after`, and returns at once,
/// whatever memory the ends are in. It borrows both until it has ended, but a pooled block may be
/// freed meanwhile.
template <lasting_range From, class To>
  requires copyable_to<From, To>
background_copy copy_in_background(queue_ref q, From&& from, To&& to,
                                   const after_events& after = {}) {
  const untyped::piece one = detail::piece_of(from, to);
  return background_copy{untyped::copy_in_background(q, {&one, 1}, after)};
}

/// The same for a batch, which may be changed or destroyed at once.
inline background_copy copy_in_background(queue_ref q, const batch& pieces,
                                          const after_events& after = {}) {
  return background_copy{untyped::copy_in_background(q, pieces.pieces(), after)};
}

/// Pins a host range for as long as it lives, so that copies of it run at the pinned speed and
/// copy_async() does not block. Pinning costs as much as some twenty copies. Where the runtime
/// cannot pin, it does nothing. The range must outlive it.
class CISTERN_API scoped_pin {
public:
  /// @throws invalid_argument if part of the range is pinned this way already.
  template <lasting_range R>
  scoped_pin(queue_ref q, R&& range)
      : queue_{q.handle()}, start_{pin(q, detail::region_of(range))} {}

  scoped_pin(const scoped_pin&) = delete;
  scoped_pin& operator=(const scoped_pin&) = delete;

  /// Waits for the queue. Copies on other queues must have finished.
  ~scoped_pin();

  /// Whether the runtime pinned it.
  [[nodiscard]] bool is_pinned() const;

private:
  static const void* pin(queue_ref q, untyped::region memory);

  queue queue_;
  const void* start_;
};

}  // namespace cistern
