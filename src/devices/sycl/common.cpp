// What depends on the driver, and not on the SYCL implementation.

#include <dlfcn.h>

#include <algorithm>

#include "devices/sycl/backend.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::on_sycl::backend {

void* loaded_symbol(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const symbol = dlsym(handle, name);
  dlclose(handle);  // the runtime keeps it loaded
  return symbol;
}

// Workaround "boundless CPU" (AdaptiveCpp 24.06): it reports 2^64 bytes for it.
std::size_t memory_size(const sycl::device& device) {
  const std::size_t reported = device.get_info<sycl::info::device::global_mem_size>();
  return device.is_cpu() ? std::min(reported, core::host_memory_size()) : reported;
}

std::size_t allocation_limit(const sycl::device& device, std::size_t capacity) {
  return core::usable_allocation_limit(
      backend_name(device), device.get_info<sycl::info::device::max_mem_alloc_size>(), capacity);
}

// Workaround "atomics or nothing" (SYCL 2020): the aspect also promises atomics across the link,
// which few GPUs have. CUDA and HIP promise the rest themselves, and on Level Zero the runtime's
// own host allocations are parts of larger ones.
bool has_concurrent_pinned_memory(const sycl::device& device) {
  const std::string name = backend_name(device);
  return device.has(sycl::aspect::usm_atomic_host_allocations) ||
         (device.has(sycl::aspect::usm_host_allocations) &&
          (name == "cuda" || name == "hip" || name == "level_zero"));
}

// Workaround "mirrored contexts" (Level Zero under DPC++ 2025): an allocation is made resident on
// every GPU of its context, and the driver then keeps a copy in host memory.
bool mirrors_across_devices(const sycl::device& device) {
  return backend_name(device) == "level_zero";
}

bool free_waits_for_device(const sycl::device& device) {
  const std::string name = backend_name(device);
  return name == "cuda" || name == "hip";
}

}  // namespace cistern::on_sycl::backend
