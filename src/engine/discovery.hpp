// Which devices a process has. Two runtimes lead to them: SYCL, and NVIDIA's driver alone.
//
// A program that has loaded a SYCL runtime means to run its kernels, so it gets SYCL's devices
// first. Any other gets NVIDIA's cards first. The second runtime is started only if the first has
// no device that matches: SYCL takes long to start, and its CUDA adapter opens every card.
#pragma once

#include <atomic>
#include <mutex>

#include "engine/machine.hpp"

namespace cistern::engine {

// Finding devices opens none. Thread-safe.
class discovery {
public:
  // The SYCL library calls this as it is loaded.
  void offer_sycl(core::platform& platform) { sycl_ = &platform; }
  // Loads that library, if need be. Throws device_not_found if it cannot.
  core::platform& sycl();
  [[nodiscard]] bool has_started_sycl() const {
    return sycl_ != nullptr && through_sycl_.found.has_value();
  }

  const machine& through_sycl();
  const machine& preferred();
  // Those, and then the other runtime's.
  const machine& all();
  // The first of the last two that has the device.
  const machine& listing(const core::device_api& d);

private:
  struct lazy_machine {
    std::once_flag once;
    std::optional<machine> found;
    const machine& get(const std::function<machine()>& find);
  };
  bool prefers_sycl();

  std::atomic<core::platform*> sycl_{nullptr};
  lazy_machine through_sycl_;
  lazy_machine through_driver_;
  lazy_machine all_;
};

}  // namespace cistern::engine
