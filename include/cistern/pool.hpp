/// @file
/// Pools: the default ones, and your own.
#pragma once

#include <cistern/export.h>
#include <cistern/memory.hpp>
#include <cistern/statistics.hpp>

#include <memory>

namespace cistern {

namespace engine {
class resource;
}  // namespace engine

/// A shared handle to a pool of one kind of memory, in one context, on one device. Thread-safe.
///
/// When the last handle and the last buffer are gone, the pool waits for its queues and gives
/// everything back, raw blocks that were never freed included.
class CISTERN_API pool {
public:
  /// A new pool in the device's context.
  explicit pool(const device& on, kind memory = kind::device, pool_options options = {});

  /// A new pool in the queue's context.
  explicit pool(queue_ref on, kind memory = kind::device, pool_options options = {});

  /// As cistern::allocate(). Free the block with cistern::deallocate().
  template <class T>
  [[nodiscard]] T* allocate(queue_ref q, std::size_t count,
                            const allocation_options& options = {}) const {
    return static_cast<T*>(
        allocate_bytes(q, detail::bytes_in<T>(count), detail::aligned_for<T>(options)));
  }

  /// As cistern::deallocate(), and faster for this pool's blocks.
  void deallocate(queue_ref q, const void* pointer) const;

  /// Grows now until `bytes` are reserved, and keeps them until trim() or memory runs short.
  void reserve(std::size_t bytes) const;

  /// Gives unused memory back until at most `keep` bytes are reserved, waiting for pending frees
  /// where that helps. Returns the bytes given back.
  std::size_t trim(std::size_t keep = 0) const;

  /// Replaces this pool's own budget, and trims to it.
  void set_budget(const budget& limit) const;

  /// What this pool holds, and what it has done.
  [[nodiscard]] statistics stats() const;

  /// Starts the peaks of stats() afresh, from what is live and reserved now.
  void reset_peaks() const;

  /// Waits for the pool's work, moves its live bytes to the host, and gives all of its memory back
  /// to the driver. No other thread may be using the pool or its blocks. Does nothing the second
  /// time.
  /// @throws unsupported without virtual backing.
  /// @throws out_of_memory if the host has no room. The pool is then as it was.
  void suspend() const;

  /// Puts every block back at its address.
  /// @throws out_of_memory if the device has no room. The pool then stays suspended, and loses
  /// nothing.
  void resume() const;

  /// Whether it has been suspended, and not yet resumed.
  [[nodiscard]] bool is_suspended() const noexcept;

  /// Limits the pinned memory to which this pool's spillable buffers go from now on.
  void set_spill_limit(const budget& limit) const;

  /// What its spillable buffers have on the host, and what has moved.
  [[nodiscard]] spill_statistics spill_stats() const;

  /// Whether `pointer` lies in memory that this pool holds, live or not.
  [[nodiscard]] bool owns(const void* pointer) const;

  /// The kind of its blocks.
  [[nodiscard]] kind memory_kind() const noexcept;
  /// Where it gets its memory.
  [[nodiscard]] cistern::backing backing() const noexcept;
  /// The device that it serves.
  [[nodiscard]] device get_device() const noexcept;

  /// Moving copies, so that a handle is never empty.
  pool(const pool&) = default;
  pool& operator=(const pool&) = default;
  ~pool() = default;

  bool operator==(const pool&) const = default;

  /// @cond
  explicit pool(std::shared_ptr<engine::resource> impl) noexcept : state_{std::move(impl)} {}
  [[nodiscard]] const std::shared_ptr<engine::resource>& impl() const noexcept { return state_; }
  /// @endcond

private:
  [[nodiscard]] void* allocate_bytes(queue_ref q, std::size_t bytes,
                                     const allocation_options& options) const;

  std::shared_ptr<engine::resource> state_;
};

/// The pool behind allocate() and buffers, for this queue's context and device.
[[nodiscard]] CISTERN_API pool default_pool(queue_ref q, kind memory = kind::device);

/// The default pool of the device's default queue.
[[nodiscard]] CISTERN_API pool default_pool(const device& on, kind memory = kind::device);

/// Makes `replacement` the default for its context, device and kind, throughout the process.
/// Blocks of the former default stay valid, and its spill limit carries over if the new one has
/// none.
CISTERN_API void set_default_pool(const pool& replacement);

/// Says that the block that starts here is not worth keeping, as a cache is not. After each
/// pool::resume() it is there, but its contents are undefined.
/// @throws invalid_pointer for an address inside a block, since the rest would be lost too.
CISTERN_API void discard_on_suspend(const void* block);

/// Gives back now all that the pools of a context hold unused, waiting for pending frees, and lets
/// go of the context unless a block or a handle still needs it. Returns the bytes given back.
CISTERN_API std::size_t release_pools(const sycl::context& context);

}  // namespace cistern
