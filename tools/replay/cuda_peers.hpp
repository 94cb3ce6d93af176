// NVIDIA's stream-ordered allocators, which live in a module of their own.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cistern::cli {

// It starts empty, and keeps what it has taken from the driver.
class cuda_allocator {
public:
  virtual ~cuda_allocator() = default;
  virtual void* allocate(std::size_t bytes, void* stream) = 0;  // null if it cannot
  virtual void deallocate(void* pointer, std::size_t bytes, void* stream) = 0;
  [[nodiscard]] virtual std::uint64_t driver_calls() const = 0;  // 0 if it does not say
  [[nodiscard]] virtual std::size_t peak_reserved_bytes() const = 0;
};

// "cuda-async" or "rmm". Null if the module was built without it.
extern "C" cuda_allocator* cistern_make_cuda_allocator(const char* name, int device);

}  // namespace cistern::cli
