#pragma once

#include <map>
#include <mutex>

#include "order/dependencies.hpp"
#include "pool/memory_source.hpp"

namespace cistern::engine {

// Plain USM that the program has handed over. It is freed in queue order like any block, but then
// goes to the driver and not into a pool. Thread-safe.
class adopted_usm {
public:
  // Throws invalid_pointer if it was handed over before.
  void add(const void* pointer, std::shared_ptr<core::memory_source> driver);
  // Hands it back. False if it was never adopted.
  bool remove(const void* pointer);
  // The same, for the driver's free once `work` has passed. Calls no device.
  bool free_after(const void* pointer, core::dependencies work);
  // Frees what has finished or, with `wait`, everything that is due to be. True if there was any.
  bool release(bool wait);

private:
  struct freed {
    const void* pointer;
    std::shared_ptr<core::memory_source> driver;
    core::dependencies work;
  };

  std::mutex mutex_;
  std::map<const void*, std::shared_ptr<core::memory_source>> live_;
  std::vector<freed> pending_;
  std::atomic<bool> has_pending_{false};
};

}  // namespace cistern::engine
