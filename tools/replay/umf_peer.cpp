#include "replay/peers.hpp"

#ifdef CISTERN_HAVE_UMF
namespace cistern::cli {
namespace {

void require_umf(umf_result_t result) {
  if (result != UMF_RESULT_SUCCESS)
    throw operation_failed{fmt::format("UMF failed with code {}", static_cast<int>(result))};
}

}  // namespace

umf_memory_provider_ops_t umf_target::provider() {
  constexpr std::size_t page = 4096;
  umf_memory_provider_ops_t ops{};
  ops.version = UMF_PROVIDER_OPS_VERSION_CURRENT;
  ops.initialize = [](const void* target, void** self) {
    *self = const_cast<void*>(target);
    return UMF_RESULT_SUCCESS;
  };
  ops.finalize = [](void*) { return UMF_RESULT_SUCCESS; };
  ops.alloc = [](void* self, std::size_t bytes, std::size_t, void** pointer) {
    auto& target = *static_cast<umf_target*>(self);
    const auto spare = target.spare_slabs_.extract(bytes);
    *pointer = spare ? spare.mapped() : target.driver_.take(bytes);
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
    *name = "sycl";
    return UMF_RESULT_SUCCESS;
  };
  return ops;
}

umf_target::umf_target(const stream_queues& queues) : driver_{queues} {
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

}  // namespace cistern::cli
#endif
