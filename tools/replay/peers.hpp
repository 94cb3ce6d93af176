// The allocators that Cistern is measured against.
#pragma once

#include <algorithm>
#include <map>
#include <memory>

#include "base/size.hpp"
#include "base/text.hpp"
#include "replay/targets.hpp"

#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
#define CISTERN_HAVE_ASYNC_MALLOC
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#endif

#if SYCL_EXT_ONEAPI_BACKEND_CUDA
#define CISTERN_HAVE_CUDA_PEERS
#include <dlfcn.h>

#include "cli/installation.hpp"
#include "replay/cuda_peers.hpp"
#endif

#ifdef CISTERN_HAVE_UMF
#include <umf/memory_pool.h>
#include <umf/memory_provider.h>
#include <umf/pools/pool_disjoint.h>
#endif

namespace cistern::cli {

inline void* require_block(void* pointer, const core::trace_event& e) {
  if (pointer != nullptr || e.bytes == 0) return pointer;
  throw out_of_memory{
      fmt::format("out of memory: the allocator refused {}", core::format_size(e.bytes))};
}

// sycl::malloc_device and sycl::free.
class bare_target {
public:
  static constexpr bool queue_ordered = false;

  explicit bare_target(const stream_queues& queues)
      : streams_{queues},
        device_{queues[0].get_device().sycl_device()},
        context_{queues[0].sycl_queue().get_context()} {}

  void* allocate(const core::trace_event& e) { return require_block(take(e.bytes), e); }
  void deallocate(const core::trace_event& e, void* pointer) { release(pointer, e.bytes); }
  void synchronize() const { streams_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return calls_; }
  [[nodiscard]] std::size_t peak_reserved_bytes() const { return peak_; }

  void* take(std::size_t bytes) {
    void* const pointer = bytes != 0 ? sycl::malloc_device(bytes, device_, context_) : nullptr;
    if (pointer != nullptr) {
      ++calls_;
      peak_ = std::max(peak_, held_ += bytes);
    }
    return pointer;
  }

  void release(void* pointer, std::size_t bytes) {
    if (pointer == nullptr) return;
    ++calls_;
    held_ -= bytes;
    sycl::free(pointer, context_);
  }

private:
  const stream_queues& streams_;
  sycl::device device_;
  sycl::context context_;
  std::uint64_t calls_ = 0;
  std::size_t held_ = 0;
  std::size_t peak_ = 0;
};

#ifdef CISTERN_HAVE_ASYNC_MALLOC
// DPC++'s async_malloc and async_free. It reports neither its footprint nor its driver calls.
class async_target {
public:
  static constexpr bool queue_ordered = true;
  static bool works_on(const device& d) {
    return d.sycl_device().has(sycl::aspect::ext_oneapi_async_memory_alloc);
  }

  explicit async_target(const stream_queues& queues) : streams_{queues} {}

  void* allocate(const core::trace_event& e) {
    if (e.bytes == 0) return nullptr;
    if (e.slot >= stream_of_.size()) stream_of_.resize(e.slot + std::size_t{1});
    stream_of_[e.slot] = e.stream;
    return require_block(sycl::ext::oneapi::experimental::async_malloc(
                             streams_[e.stream].sycl_queue(), sycl::usm::alloc::device, e.bytes),
                         e);
  }

  // The extension frees only on the queue that allocated.
  void deallocate(const core::trace_event& e, void* pointer) {
    if (pointer == nullptr) return;
    const queue& home = streams_[stream_of_[e.slot]];
    home.wait_for(streams_[e.stream]);
    sycl::ext::oneapi::experimental::async_free(home.sycl_queue(), pointer);
  }
  void synchronize() const { streams_.synchronize(); }
  [[nodiscard]] static std::uint64_t driver_calls() { return 0; }
  [[nodiscard]] static std::size_t peak_reserved_bytes() { return 0; }

private:
  const stream_queues& streams_;
  std::vector<std::uint16_t> stream_of_;  // by slot
};
#endif

#ifdef CISTERN_HAVE_CUDA_PEERS
// cudaMallocAsync or RMM's pool, on the CUDA streams of the queues.
class cuda_target {
public:
  static constexpr bool queue_ordered = true;
  static constexpr auto cuda = sycl::backend::ext_oneapi_cuda;

  // Null without the module, or for another kind of device.
  static std::unique_ptr<cuda_allocator> make_allocator(const std::string& name, const device& on) {
    if (on.sycl_device().get_backend() != cuda) return nullptr;
    static void* const module =
        dlopen((private_files() / "libcistern_cuda_peers.so").c_str(), RTLD_NOW);
    if (module == nullptr) return nullptr;
    auto* const make = reinterpret_cast<decltype(cistern_make_cuda_allocator)*>(
        dlsym(module, "cistern_make_cuda_allocator"));
    return std::unique_ptr<cuda_allocator>{
        make(name.c_str(), sycl::get_native<cuda>(on.sycl_device()))};
  }

  cuda_target(const std::string& name, const stream_queues& queues)
      : queues_{queues}, allocator_{make_allocator(name, queues[0].get_device())} {
    for (std::size_t i = 0; i < queues.size(); ++i)
      streams_.push_back(sycl::get_native<cuda>(queues[i].sycl_queue()));
  }

  void* allocate(const core::trace_event& e) {
    return e.bytes != 0 ? require_block(allocator_->allocate(e.bytes, streams_[e.stream]), e)
                        : nullptr;
  }
  void deallocate(const core::trace_event& e, void* pointer) {
    if (pointer != nullptr) allocator_->deallocate(pointer, e.bytes, streams_[e.stream]);
  }
  void synchronize() const { queues_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return allocator_->driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const {
    return allocator_->peak_reserved_bytes();
  }

private:
  const stream_queues& queues_;
  std::unique_ptr<cuda_allocator> allocator_;
  std::vector<void*> streams_;
};
#endif

#ifdef CISTERN_HAVE_UMF
// UMF's disjoint pool at its fastest: every size pooled, nothing given back, and no tracking of
// pointers. Its slabs are device memory.
class umf_target {
public:
  static constexpr bool queue_ordered = false;

  explicit umf_target(const stream_queues& queues);
  umf_target(const umf_target&) = delete;
  umf_target& operator=(const umf_target&) = delete;
  ~umf_target();

  void* allocate(const core::trace_event& e) {
    return e.bytes != 0 ? require_block(umfPoolMalloc(pool_.get(), e.bytes), e) : nullptr;
  }
  void deallocate(const core::trace_event& /*e*/, void* pointer) {
    umfPoolFree(pool_.get(), pointer);
  }
  void synchronize() const { driver_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const { return driver_.driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const { return driver_.peak_reserved_bytes(); }

private:
  static umf_memory_provider_ops_t provider();

  // UMF gives some slabs back whatever its settings. They wait here, so that it is not charged for
  // the driver's time.
  bare_target driver_;
  std::multimap<std::size_t, void*> spare_slabs_;
  std::unique_ptr<umf_memory_pool_t, decltype(&umfPoolDestroy)> pool_{nullptr, umfPoolDestroy};
};
#endif

}  // namespace cistern::cli
