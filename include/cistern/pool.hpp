/// @file
/// Pools: the default ones, and your own.
#pragma once

#include <cistern/export.h>
#include <cistern/memory.hpp>
#include <cistern/statistics.hpp>

#include <functional>
#include <memory>
#include <optional>

namespace cistern {

namespace detail {
class pool_state;
}  // namespace detail

/// Where a pool of device memory gets it.
enum class backing : std::uint8_t {
  slabs,           ///< Plain USM, which works with peer access, IPC and GPU-aware MPI.
  virtual_memory,  ///< One range that grows: the least memory. See device_info::virtual_memory.
};

/// How a pool behaves. An option left empty takes its value from the environment.
struct pool_options {
  cistern::budget budget{};                   ///< This pool's own, within its device's.
  std::optional<cistern::backing> backing{};  ///< `CISTERN_BACKING`.
  std::optional<bool> caching{};              ///< `CISTERN_POOL`.
  std::optional<bool> check{};                ///< `CISTERN_CHECK`.

  /// Idle memory above this many reserved bytes goes back at queue::wait(), and before growing.
  std::size_t release_threshold = SIZE_MAX;

  /// With more freed bytes than this still pending on a queue, or twice the request if that is
  /// more, the pool waits for them and does not grow. An out-of-order queue may have four times as
  /// many, since a marker costs more there.
  std::size_t pending_limit = std::size_t{64} << 20U;

  /// The last resort, after spilling, called with the size asked for, on the allocating thread and
  /// under no lock. It may free blocks, but not touch a container that is in the middle of that
  /// allocation. True means try again, as often as it is returned. What it throws reaches the
  /// allocating caller.
  std::function<bool(std::size_t bytes)> on_out_of_memory{};
};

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

  [[nodiscard]] statistics stats() const;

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

  [[nodiscard]] bool is_suspended() const noexcept;

  /// Limits the pinned memory to which this pool's spillable buffers go from now on.
  void set_spill_limit(const budget& limit) const;

  [[nodiscard]] spill_statistics spill_stats() const;

  /// Whether `pointer` lies in memory that this pool holds, live or not.
  [[nodiscard]] bool owns(const void* pointer) const;

  [[nodiscard]] kind memory_kind() const noexcept;
  [[nodiscard]] cistern::backing backing() const noexcept;
  [[nodiscard]] device get_device() const noexcept;

  /// Moving copies, so that a handle is never empty.
  pool(const pool&) = default;
  pool& operator=(const pool&) = default;
  ~pool() = default;

  bool operator==(const pool&) const = default;

  /// @cond
  explicit pool(std::shared_ptr<detail::pool_state> impl) noexcept : state_{std::move(impl)} {}
  [[nodiscard]] const std::shared_ptr<detail::pool_state>& impl() const noexcept { return state_; }
  /// @endcond

private:
  [[nodiscard]] void* allocate_bytes(queue_ref q, std::size_t bytes,
                                     const allocation_options& options) const;

  std::shared_ptr<detail::pool_state> state_;
};

/// The pool behind allocate() and buffers, for this queue's context and device.
[[nodiscard]] CISTERN_API pool default_pool(queue_ref q, kind memory = kind::device);

/// The default pool of the device's default queue.
[[nodiscard]] CISTERN_API pool default_pool(const device& on, kind memory = kind::device);

/// Makes `replacement` the default for its context, device and kind, throughout the process.
/// Blocks of the former default stay valid.
CISTERN_API void set_default_pool(const pool& replacement);

/// Says that the block around this address is not worth keeping, as a cache is not. After each
/// pool::resume() it is there, but its contents are undefined.
CISTERN_API void discard_on_suspend(const void* block);

/// Gives back now all that the pools of a context hold unused, waiting for pending frees, and lets
/// go of the context unless a block or a handle still needs it. Returns the bytes given back.
CISTERN_API std::size_t release_pools(const sycl::context& context);

}  // namespace cistern
