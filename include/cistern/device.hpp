/// @file
/// Choosing a device.
#pragma once

#include <cistern/export.h>
#include <cistern/device_info.hpp>
#include <cistern/error.hpp>
#include <cistern/kind.hpp>
#include <cistern/options.hpp>
#include <cistern/statistics.hpp>
#include <sycl/sycl.hpp>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

/// The device, queue and memory layer for SYCL.
namespace cistern {

class queue;
class queue_ref;

namespace engine {
class device_state;
}  // namespace engine

/// A handle to a device. Handles to one device share its budget and its default queue.
class CISTERN_API device {
public:
  /// As "auto": what `CISTERN_DEVICE` names, or else the best device present.
  device();

  /// Selects by resource string: "gpu", "cuda:1", "h100", "gpu:rank", "/gpu/sycl/ref:device_id=1".
  /// @throws device_not_found with a list of the devices there are.
  explicit device(std::string_view resource);

  /// Spreads the ranks of a node over the matching devices, round robin.
  device(std::string_view resource, std::size_t local_rank);

  /// Any SYCL device or sub-device that has unified shared memory.
  explicit device(const sycl::device& chosen);

  /// Selects with a SYCL selector, such as `sycl::gpu_selector_v`.
  template <class Selector>
    requires std::is_invocable_r_v<int, const Selector&, const sycl::device&>
  explicit device(const Selector& selector)
      : device{best_by([&](const sycl::device& d) -> int { return selector(d); })} {}

  /// The SYCL device behind this handle.
  [[nodiscard]] const sycl::device& sycl_device() const noexcept;
  /// Its name, size and capabilities.
  [[nodiscard]] const device_info& info() const noexcept;

  /// The context of the queues that Cistern makes on this device.
  [[nodiscard]] sycl::context sycl_context() const;

  /// The queue that everything without a queue of its own uses.
  [[nodiscard]] queue default_queue() const;

  /// Replaces the default queue. The new one is ordered after the old one's work, and live blocks
  /// stay valid.
  /// @throws context_mismatch for a queue on another device, or in another context while blocks
  /// are live.
  void set_default_queue(queue_ref replacement) const;

  /// Limits the device and shared memory of all pools on this device together, and gives back
  /// what they hold unused above it.
  void set_budget(const budget& limit) const;

  /// In bytes; `SIZE_MAX` if there is none.
  [[nodiscard]] std::size_t budget_bytes() const noexcept;

  /// What the driver has left for all processes, where it says. Pools may hold more that is unused.
  /// The total is in info().
  [[nodiscard]] std::optional<std::size_t> free_bytes() const;

  /// @name All pools on the device as one, in every context, former default pools included
  /// @{

  /// What the pools of this kind hold, and what they have done.
  [[nodiscard]] statistics stats(kind memory = kind::device) const;
  /// What their spillable buffers have on the host, and what has moved.
  [[nodiscard]] spill_statistics spill_stats() const;
  /// As pool::reset_peaks(), for every kind.
  void reset_peaks() const;
  /// As pool::trim(), until they reserve at most `keep` bytes of this kind together.
  std::size_t trim(kind memory = kind::device, std::size_t keep = 0) const;
  /// Suspends every pool on virtual backing: see pool::suspend(). A pool of slabs cannot sleep, so
  /// it spills what it can and is trimmed.
  /// @throws unsupported if the default pool is one of slabs.
  void suspend() const;
  /// Resumes every pool that is suspended.
  void resume() const;
  /// @}

  bool operator==(const device&) const = default;

  /// @cond
  explicit device(engine::device_state& impl) noexcept : state_{&impl} {}
  [[nodiscard]] engine::device_state& impl() const noexcept { return *state_; }
  /// @endcond

private:
  static sycl::device best_by(const std::function<int(const sycl::device&)>& score);

  engine::device_state* state_;
};

/// The devices present, best first. A card that two backends offer is listed once.
CISTERN_API std::vector<device_info> devices();

/// A resource string without its options: "/gpu/sycl/ref" for "/gpu/sycl/ref:device_id=1".
CISTERN_API std::string resource_root(std::string_view resource);

}  // namespace cistern
