#include "replay/cuda_peers.hpp"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string_view>

#ifdef CISTERN_HAVE_RMM
#include <rmm/mr/device/cuda_memory_resource.hpp>
#include <rmm/mr/device/pool_memory_resource.hpp>
#endif

namespace cistern::cli {
namespace {

void require(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

class async_allocator final : public cuda_allocator {
public:
  explicit async_allocator(int device) {
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, device};
    require(cudaMemPoolCreate(&pool_, &properties));
    std::uint64_t keep = UINT64_MAX;
    require(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep));
  }
  async_allocator(const async_allocator&) = delete;
  async_allocator& operator=(const async_allocator&) = delete;
  ~async_allocator() override { cudaMemPoolDestroy(pool_); }

  void* allocate(std::size_t bytes, void* stream) override {
    void* pointer = nullptr;
    cudaMallocFromPoolAsync(&pointer, bytes, pool_, static_cast<cudaStream_t>(stream));
    return pointer;
  }
  void deallocate(void* pointer, std::size_t /*bytes*/, void* stream) override {
    require(cudaFreeAsync(pointer, static_cast<cudaStream_t>(stream)));
  }
  [[nodiscard]] std::uint64_t driver_calls() const override { return 0; }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override {
    std::uint64_t bytes = 0;
    require(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemHigh, &bytes));
    return bytes;
  }

private:
  cudaMemPool_t pool_ = nullptr;
};

#ifdef CISTERN_HAVE_RMM
class rmm_allocator final : public cuda_allocator {
public:
  void* allocate(std::size_t bytes, void* stream) override {
    try {
      return pool_.allocate(bytes, static_cast<cudaStream_t>(stream));
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }
  void deallocate(void* pointer, std::size_t bytes, void* stream) override {
    pool_.deallocate(pointer, bytes, static_cast<cudaStream_t>(stream));
  }
  [[nodiscard]] std::uint64_t driver_calls() const override { return driver_.calls; }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override { return pool_.pool_size(); }

private:
  struct counted_driver final : rmm::mr::device_memory_resource {
    void* do_allocate(std::size_t bytes, rmm::cuda_stream_view stream) override {
      ++calls;
      return plain.allocate(bytes, stream);
    }
    void do_deallocate(void* pointer, std::size_t bytes,
                       rmm::cuda_stream_view stream) noexcept override {
      plain.deallocate(pointer, bytes, stream);
    }
    rmm::mr::cuda_memory_resource plain;
    std::uint64_t calls = 0;
  };

  counted_driver driver_;
  rmm::mr::pool_memory_resource<rmm::mr::device_memory_resource> pool_{&driver_, 0};
};
#endif

}  // namespace

[[gnu::visibility("default")]] cuda_allocator* cistern_make_cuda_allocator(const char* name,
                                                                           int device) {
  require(cudaSetDevice(device));
#ifdef CISTERN_HAVE_RMM
  if (std::string_view{name} == "rmm") return new rmm_allocator;
#endif
  return std::string_view{name} == "cuda-async" ? new async_allocator{device} : nullptr;
}

}  // namespace cistern::cli
