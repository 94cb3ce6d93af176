/// @file
/// Cistern's pools for CUDA C++: memory resources for CCCL 3.1 and later, and so for RMM, and an
/// allocator for any Thrust. It is C++17, and needs only the C interface and NVIDIA's driver.
///
/// As with `cudaMallocAsync`, a block is on its stream's device, and may be used in that stream's
/// order. A stream may be destroyed as soon as a call has returned.
#pragma once

#include <cistern/cistern.h>

#include <cuda/stream_ref>
#include <cuda/version>
#if CCCL_VERSION >= 3001000
#include <cuda/memory_resource>
#endif

#include <cstdint>
#include <cstdio>
#include <new>
#include <stdexcept>
#include <type_traits>

namespace cistern {

/// What these resources throw when memory is short. Any other failure is a `std::runtime_error`.
class cuda_out_of_memory : public std::bad_alloc {
public:
  explicit cuda_out_of_memory(const char* message) : message_{message} {}
  /// Cistern's explanation of the shortage.
  [[nodiscard]] const char* what() const noexcept override { return message_.what(); }

private:
  std::runtime_error message_;  // copying it cannot throw
};

/// A `cuda::mr::resource` over the default pools of one kind. It has no state.
template <cistern_kind Kind>
class basic_cuda_resource {
public:
  /// Allocates a block on the stream's device, for use in that stream's order.
  [[nodiscard]] void* allocate(::cuda::stream_ref stream, std::size_t bytes,
                               std::size_t alignment = 256) const {
    return take(stream.get(), bytes, {alignment, CISTERN_READY_AUTOMATIC, nullptr});
  }

  /// A failure, such as a double free, can only be printed.
  void deallocate(::cuda::stream_ref stream, void* pointer, std::size_t /*bytes*/,
                  std::size_t /*alignment*/ = 256) const noexcept {
    if (cistern_stream_deallocate(named(stream.get()), pointer) != CISTERN_SUCCESS)
      std::fprintf(stderr, "cistern: %s\n", cistern_last_error());
  }

  /// On the current device. Any stream may use the block at once.
  [[nodiscard]] void* allocate_sync(std::size_t bytes, std::size_t alignment = 256) const {
    return take(cudaStreamLegacy, bytes, {alignment, CISTERN_READY_IDLE, nullptr});
  }

  /// It follows the legacy stream. The work of non-blocking streams on the block must have ended.
  void deallocate_sync(void* pointer, std::size_t bytes,
                       std::size_t alignment = 256) const noexcept {
    deallocate(::cuda::stream_ref{cudaStreamLegacy}, pointer, bytes, alignment);
  }

  bool operator==(const basic_cuda_resource& /*other*/) const noexcept { return true; }
  bool operator!=(const basic_cuda_resource& /*other*/) const noexcept { return false; }

  /// @cond
#if CCCL_VERSION >= 3001000
  friend constexpr void get_property(const basic_cuda_resource& /*resource*/,
                                     ::cuda::mr::device_accessible /*property*/) noexcept {}
  template <class Property,
            std::enable_if_t<std::is_same_v<Property, ::cuda::mr::host_accessible> &&
                                 Kind != CISTERN_KIND_DEVICE,
                             int> = 0>
  friend constexpr void get_property(const basic_cuda_resource& /*resource*/,
                                     Property /*property*/) noexcept {}
#endif
  /// @endcond

private:
  // The null stream means what the caller's code was compiled to make it mean.
  static void* named(cudaStream_t stream) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (stream == nullptr) return cudaStreamPerThread;
#endif
    return stream;
  }

  static void* take(cudaStream_t stream, std::size_t bytes,
                    const cistern_allocation_options& options) {
    void* block = nullptr;
    const cistern_status status =
        cistern_stream_allocate(named(stream), Kind, bytes, &options, nullptr, 0, &block);
    if (status == CISTERN_OUT_OF_MEMORY) throw cuda_out_of_memory{cistern_last_error()};
    if (status != CISTERN_SUCCESS) throw std::runtime_error{cistern_last_error()};
    return block;
  }
};

/// In place of `cudaMallocAsync`.
using cuda_device_resource = basic_cuda_resource<CISTERN_KIND_DEVICE>;
/// In place of `cudaMallocHost`.
using cuda_pinned_resource = basic_cuda_resource<CISTERN_KIND_PINNED>;
/// In place of `cudaMallocManaged`.
using cuda_managed_resource = basic_cuda_resource<CISTERN_KIND_SHARED>;

/// For Thrust's temporaries: `thrust::cuda::par(cistern::thrust_allocator{stream}).on(stream)`.
class thrust_allocator {
public:
  /// Thrust asks for bytes.
  using value_type = char;

  explicit thrust_allocator(cudaStream_t stream) : stream_{stream} {}

  /// Allocates device memory in the stream's order.
  [[nodiscard]] char* allocate(std::size_t bytes) const {
    return static_cast<char*>(cuda_device_resource{}.allocate(stream_, bytes));
  }
  /// Frees it in the stream's order.
  void deallocate(char* pointer, std::size_t bytes) const noexcept {
    cuda_device_resource{}.deallocate(stream_, pointer, bytes);
  }

private:
  ::cuda::stream_ref stream_;
};

}  // namespace cistern
