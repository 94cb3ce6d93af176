#include "replay/peers.hpp"

#include <dlfcn.h>

#include "cli/installation.hpp"
#include "devices/cuda/device.hpp"

namespace cistern::cli {
namespace {

using on_cuda::entry;
using on_cuda::handle;

// The driver's functions behind cudaMallocAsync.
class cuda_async_target final : public cuda_target {
public:
  cuda_async_target(const replay_setting& in, const on_cuda::device& card)
      : cuda_target{in}, inside_{card.enter()} {
    constexpr int release_threshold = 4;
    const pool_properties properties{.where = {.ordinal = card.ordinal}};
    std::uint64_t keep = UINT64_MAX;
    entry<handle*, const pool_properties*>{"cuMemPoolCreate"}(&pool_, &properties);
    entry<handle, int, void*>{"cuMemPoolSetAttribute"}(pool_, release_threshold, &keep);
  }
  ~cuda_async_target() override { destroy_.attempt(pool_); }

  void* allocate(const core::trace_event& e) override {
    void* pointer = nullptr;
    if (e.bytes != 0) allocate_(&pointer, e.bytes, pool_, streams_[e.stream]);
    return pointer;
  }
  void deallocate(const core::trace_event& e, void* pointer) override {
    if (pointer != nullptr) free_(pointer, streams_[e.stream]);
  }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override {
    constexpr int most_reserved = 6;
    std::uint64_t bytes = 0;
    entry<handle, int, void*>{"cuMemPoolGetAttribute"}(pool_, most_reserved, &bytes);
    return bytes;
  }

private:
  struct pool_properties {
    int type = 1;
    int handle_types = 0;
    on_cuda::location where;
    std::array<std::uint64_t, 9> others{};
  };

  const on_cuda::context_scope inside_;
  const entry<void**, std::size_t, handle, handle> allocate_{"cuMemAllocFromPoolAsync"};
  const entry<void*, handle> free_{"cuMemFreeAsync"};
  const entry<handle> destroy_{"cuMemPoolDestroy"};
  handle pool_ = nullptr;
};

std::unique_ptr<target> make_cuda_async_peer(const replay_setting& in) {
  constexpr int has_memory_pools = 115;
  const auto& card = *on_cuda::find_cards().cards.at(static_cast<std::size_t>(in.on.facts.ordinal));
  if (card.attribute(has_memory_pools) == 0) return nullptr;
  return std::make_unique<cuda_async_target>(in, card);
}

std::unique_ptr<target> make_rmm_peer(const replay_setting& in) {
  static void* const module =
      dlopen((private_files() / "libcistern_rmm_peer.so").c_str(), RTLD_NOW);
  if (module == nullptr) return nullptr;
  auto* const make =
      reinterpret_cast<decltype(cistern_make_rmm_peer)*>(dlsym(module, "cistern_make_rmm_peer"));
  return std::unique_ptr<target>{make(in)};
}

}  // namespace

std::unique_ptr<target> make_peer(std::string_view name, const replay_setting& in) {
  const rig& runtime = rig::of(in.on);
  // AdaptiveCpp does not give out its streams.
  const bool has_cuda_streams =
      in.on.info.backend == "cuda" &&
      (in.on.info.runtime == "driver" ||
       engine::process::get().hardware.sycl().description().starts_with("DPC++"));
  if (name == runtime.allocator_name) return std::make_unique<bare_target>(in);
  if (name == "umf") return make_umf_peer(in);
  if (name == "cuda-async") return has_cuda_streams ? make_cuda_async_peer(in) : nullptr;
  if (name == "rmm") return has_cuda_streams ? make_rmm_peer(in) : nullptr;
  return runtime.make_target(name, in);
}

}  // namespace cistern::cli
