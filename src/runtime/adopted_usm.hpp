#pragma once

#include <sycl/sycl.hpp>

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "order/dependencies.hpp"

namespace cistern::detail {

// Plain USM that the program has handed over. It is freed in queue order like any block, but then
// goes to the driver and not into a pool. Thread-safe.
class adopted_usm {
public:
  // Throws invalid_pointer if it was handed over before.
  void add(void* pointer, const sycl::context& context);

  // Hands it back. False if it was never adopted.
  bool remove(const void* pointer);

  // The same, for sycl::free once `work` has passed. Calls no device.
  bool free_after(const void* pointer, core::dependencies work);

  // Frees what has finished; or, with `wait`, everything that is due to be.
  void release(bool wait = false);

private:
  struct freed {
    const void* pointer;
    sycl::context context;
    core::dependencies work;
  };

  std::mutex mutex_;
  std::map<const void*, sycl::context> live_;
  std::vector<freed> pending_;
  std::atomic<bool> has_pending_{false};
};

}  // namespace cistern::detail
