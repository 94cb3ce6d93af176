/// @file
/// Where a container lives.
#pragma once

#include <cistern/export.h>
#include <cistern/pool.hpp>
#include <cistern/queue.hpp>

#include <optional>
#include <utility>

namespace cistern {

/// The first argument of a container: a queue, a `sycl::queue`, a device, or `{queue, pool}`.
class CISTERN_API placement {
public:
  /// In the queue's default pool.
  placement(const queue& q) noexcept : queue_{std::in_place, detail::copy_handle(q.impl())} {}
  /// In the queue's default pool.
  placement(const sycl::queue& q) : queue_{std::in_place, q} {}

  /// On the device's default queue, whichever that is at the time. Memory is handed out idle.
  placement(const device& on) noexcept : device_{on} {}

  /// In a pool of your own, which the container keeps alive.
  placement(queue_ref q, pool from) : queue_{q.handle()}, pool_{std::move(from)} {}

  /// Moving copies, so that a placement is never empty.
  placement(const placement&) = default;
  placement& operator=(const placement&) = default;
  [[gnu::always_inline]] ~placement() {  // so that a spent one's costs nothing
    if (queue_ && queue_->state_) detail::drop_handle(queue_->state_);
  }

  /// @cond
  // For a container's constructor: `spent` can then only be destroyed.
  placement(std::in_place_t /*tag*/, placement& spent) noexcept {
    if (spent.device_) device_.emplace(*spent.device_);
    if (spent.pool_) pool_.emplace(*spent.pool_);
    if (spent.queue_) queue_.emplace(std::move(spent.queue_->state_));
  }
  /// @endcond

  /// The queue that containers here work and are freed on.
  [[nodiscard]] queue get_queue() const { return device_ ? device_->default_queue() : *queue_; }

  bool operator==(const placement&) const = default;

private:
  template <class T, kind Kind>
  friend class buffer;
  template <class T, kind Kind>
  friend class allocator;
  friend class memory_resource;

  [[nodiscard]] allocation_options adjusted(allocation_options options) const {
    if (device_) options.ready = readiness::idle;
    return options;
  }

  /// `remembered` is a line that the container keeps for its later allocations.
  [[nodiscard]] void* allocate(std::size_t bytes, kind memory, const allocation_options& options,
                               source_line* remembered = nullptr) const;

  /// Null, and no out-of-memory callback, if the memory is not there to spare.
  [[nodiscard]] void* allocate_if_spare(std::size_t bytes, kind memory,
                                        const allocation_options& options) const;

  /// Frees `old`, which may be null, and gives its declared queues to `fresh`.
  void replace(void* old, void* fresh) const;

  /// Tells check mode where a container's contents end.
  void set_size_in_use(const void* block, std::size_t bytes) const;

  /// For destructors: a failure can only be printed.
  void release(const void* pointer, kind memory) const noexcept;

  /// Whether a container must wait for its own copies and fills, because the caller's next access
  /// would not follow them unasked. Throws `unsupported` if it must but cannot.
  [[nodiscard]] bool must_wait(kind memory) const;

  std::optional<queue> queue_;
  std::optional<device> device_;
  std::optional<pool> pool_;
};

}  // namespace cistern
