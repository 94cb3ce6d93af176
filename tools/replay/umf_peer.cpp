#include "replay/peers.hpp"

#ifdef CISTERN_HAVE_UMF
#include <umf/memory_pool.h>
#include <umf/memory_provider.h>
#include <umf/pools/pool_disjoint.h>

namespace cistern::cli {
namespace {

// UMF's disjoint pool at its fastest: every size pooled, nothing given back, and no tracking of
// pointers. Its slabs are device memory.
class umf_target final : public target {
public:
  explicit umf_target(const replay_setting& in);
  ~umf_target() override;

  void* allocate(const core::trace_event& e) override {
    return e.bytes != 0 ? require_block(umfPoolMalloc(pool_.get(), e.bytes), e) : nullptr;
  }
  void deallocate(const core::trace_event& /*e*/, void* pointer) override {
    umfPoolFree(pool_.get(), pointer);
  }
  [[nodiscard]] std::uint64_t driver_calls() const override { return driver_.driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override {
    return driver_.peak_reserved_bytes();
  }
  [[nodiscard]] bool is_queue_ordered() const override { return false; }
  core::replay_result replay(const core::trace& t, const core::replay_options& how) override {
    return core::replay(t, *this, how);
  }

private:
  static umf_memory_provider_ops_t provider();

  // UMF gives some slabs back whatever its settings. They wait here, so that it is not charged for
  // the driver's time.
  bare_target driver_{setting};
  std::multimap<std::size_t, void*> spare_slabs_;
  std::unique_ptr<umf_memory_pool_t, decltype(&umfPoolDestroy)> pool_{nullptr, umfPoolDestroy};
};

void require_umf(umf_result_t result) {
  if (result != UMF_RESULT_SUCCESS)
    throw operation_failed{fmt::format("UMF failed with code {}", static_cast<int>(result))};
}

umf_memory_provider_ops_t umf_target::provider() {
  constexpr std::size_t page = 4096;
  umf_memory_provider_ops_t ops{};
  ops.version = UMF_PROVIDER_OPS_VERSION_CURRENT;
  ops.initialize = [](const void* peer, void** self) {
    *self = const_cast<void*>(peer);
    return UMF_RESULT_SUCCESS;
  };
  ops.finalize = [](void*) { return UMF_RESULT_SUCCESS; };
  ops.alloc = [](void* self, std::size_t bytes, std::size_t, void** pointer) {
    auto& peer = *static_cast<umf_target*>(self);
    const auto spare = peer.spare_slabs_.extract(bytes);
    *pointer = spare ? spare.mapped() : peer.driver_.take(bytes);
    return *pointer != nullptr ? UMF_RESULT_SUCCESS : UMF_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  };
  ops.free = [](void* self, void* pointer, std::size_t bytes) {
    static_cast<umf_target*>(self)->spare_slabs_.emplace(bytes, pointer);
    return UMF_RESULT_SUCCESS;
  };
  ops.get_last_native_error = [](void*, const char**, std::int32_t*) {
    return UMF_RESULT_ERROR_NOT_SUPPORTED;
  };
  ops.get_recommended_page_size = [](void*, std::size_t, std::size_t* size) {
    *size = page;
    return UMF_RESULT_SUCCESS;
  };
  ops.get_min_page_size = [](void*, const void*, std::size_t* size) {
    *size = page;
    return UMF_RESULT_SUCCESS;
  };
  ops.get_name = [](void*, const char** name) {
    *name = "device";
    return UMF_RESULT_SUCCESS;
  };
  return ops;
}

umf_target::umf_target(const replay_setting& in) : target{in} {
  const umf_memory_provider_ops_t ops = provider();
  umf_memory_provider_handle_t source = nullptr;
  require_umf(umfMemoryProviderCreate(&ops, this, &source));

  umf_disjoint_pool_params_handle_t parameters = nullptr;
  require_umf(umfDisjointPoolParamsCreate(&parameters));
  const std::unique_ptr<umf_disjoint_pool_params_t, decltype(&umfDisjointPoolParamsDestroy)> owner{
      parameters, umfDisjointPoolParamsDestroy};
  require_umf(umfDisjointPoolParamsSetSlabMinSize(parameters, 2 * core::MiB));
  require_umf(umfDisjointPoolParamsSetMinBucketSize(parameters, core::granule));
  require_umf(umfDisjointPoolParamsSetMaxPoolableSize(parameters, 1024 * core::GiB));
  require_umf(umfDisjointPoolParamsSetCapacity(parameters, core::GiB));

  umf_memory_pool_handle_t pool = nullptr;
  require_umf(umfPoolCreate(
      umfDisjointPoolOps(), source, parameters,
      UMF_POOL_CREATE_FLAG_OWN_PROVIDER | UMF_POOL_CREATE_FLAG_DISABLE_TRACKING, &pool));
  pool_.reset(pool);
}

umf_target::~umf_target() {
  pool_.reset();
  for (const auto [bytes, slab] : spare_slabs_) driver_.release(slab, bytes);
}

}  // namespace

std::unique_ptr<target> make_umf_peer(const replay_setting& in) {
  return std::make_unique<umf_target>(in);
}

}  // namespace cistern::cli
#else
std::unique_ptr<cistern::cli::target> cistern::cli::make_umf_peer(const replay_setting& /*in*/) {
  return nullptr;
}
#endif
