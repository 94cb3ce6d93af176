/// @file
/// Budgets, and the options of pools, queues and transfers.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>

namespace cistern {

/// A limit on reserved memory: bytes, or text such as "1.5 GB", "80%" or "90%/ranks".
class budget {
public:
  /// No limit.
  budget() = default;
  template <std::integral Bytes>
  budget(Bytes bytes) : text_{std::to_string(bytes)} {}
  budget(const char* text) : text_{text} {}
  budget(std::string text) : text_{std::move(text)} {}

  /// Empty if there is no limit.
  [[nodiscard]] const std::string& text() const noexcept { return text_; }

private:
  std::string text_;
};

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

/// How Cistern makes a queue.
struct queue_options {
  bool profiling = false;  ///< Lets events be timed: see event::duration().

  /// Called with each asynchronous error, possibly after the queue is gone, so it must own what it
  /// captures. Without one, errors surface from the next wait() or blocking copy.
  std::function<void(std::exception_ptr)> on_error{};

  /// Lets this queue's kernels start ahead of what other queues have left to run, where the device
  /// can. For short work that something waits on, such as packing a halo.
  bool high_priority = false;
};

/// Limits of the engine that moves pageable memory.
struct transfer_options {
  /// Copying threads, the caller's included. With one, copies go direct; 0 means this process's
  /// share of the node.
  std::size_t threads = 0;
  /// Pinned memory for staging, in each context. At least 256 KiB.
  std::size_t pinned_bytes = std::size_t{40} << 20U;
  /// Smaller pageable copies are made by the calling thread alone.
  std::size_t staging_threshold = std::size_t{256} << 10U;
};

}  // namespace cistern
