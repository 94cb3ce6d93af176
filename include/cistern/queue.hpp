/// @file
/// Queues: made by Cistern, or adopted from the caller.
#pragma once

#include <cistern/export.h>
#include <cistern/device.hpp>
#include <cistern/portability.hpp>
#include <sycl/sycl.hpp>

#include <memory>
#include <vector>

namespace cistern {

namespace engine {
class queue_state;
}  // namespace engine

namespace detail {
CISTERN_API engine::queue_state& adopt(const sycl::queue& q);
/// Copy and drop a container's handle, mostly without an atomic operation.
CISTERN_API std::shared_ptr<engine::queue_state> copy_handle(
    const std::shared_ptr<engine::queue_state>& state) noexcept;
CISTERN_API void drop_handle(std::shared_ptr<engine::queue_state>& state) noexcept;
}  // namespace detail

/// Events, as SYCL's own calls take them.
using event_list = std::vector<sycl::event>;

/// What a call is to follow: one event, a list in braces, or an event_list.
struct after_events : event_list {
  using event_list::event_list;
  after_events(const sycl::event& one) : event_list{one} {}
  after_events(event_list several) : event_list(std::move(several)) {}
};

/// A shared handle to a SYCL queue and to its share of the pools. Thread-safe.
class CISTERN_API queue {
public:
  /// Makes an in-order queue in the device's context.
  explicit queue(const device& on, const queue_options& options = {});

  /// Adopts a queue, in-order or not, with its context. It keeps its own asynchronous handler.
  explicit queue(const sycl::queue& existing);

  /// The queue to submit kernels to.
  [[nodiscard]] sycl::queue& sycl_queue() const;
  /// So that a function that takes a `sycl::queue` takes this too.
  operator sycl::queue&() const { return sycl_queue(); }

  /// The device that the queue's work runs on.
  [[nodiscard]] device get_device() const noexcept;

  /// Blocks until all work submitted so far has finished.
  /// @throws async_error with every error that no handler has taken.
  void wait() const;

  /// Makes work submitted here from now on wait for the work submitted to `other` so far. The host
  /// goes on.
  void wait_for(queue_ref other) const;

  /// Makes work submitted here from now on wait for `events`. The host goes on.
  void wait_for(const after_events& events) const;

  /// Moving copies, so that a handle is never empty.
  queue(const queue&) = default;
  queue& operator=(const queue&) = default;
  ~queue() = default;

  bool operator==(const queue&) const = default;

  /// @cond
  explicit queue(std::shared_ptr<engine::queue_state> impl) noexcept : state_{std::move(impl)} {}
  [[nodiscard]] const std::shared_ptr<engine::queue_state>& impl() const noexcept { return state_; }
  /// @endcond

private:
  friend class placement;  // moves the handle for real

  std::shared_ptr<engine::queue_state> state_;
};

/// A parameter that takes a `cistern::queue` or a plain `sycl::queue`. Do not store one.
class queue_ref {
public:
  queue_ref(const queue& q) noexcept : state_{q.impl().get()} {}
  queue_ref(const sycl::queue& q) : state_{&detail::adopt(q)} {}

  /// A handle that can be stored.
  [[nodiscard]] CISTERN_API queue handle() const;

  /// @cond
  [[nodiscard]] engine::queue_state& impl() const noexcept { return *state_; }
  /// @endcond

private:
  engine::queue_state* state_;
};

inline queue::queue(const sycl::queue& existing) : queue{queue_ref{existing}.handle()} {}

}  // namespace cistern
