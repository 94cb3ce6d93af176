// The C interface: devices and queues.
#include "api/c/boundary.hpp"

using namespace cistern;
using namespace cistern::c_api;
using engine::process;

namespace {

bool stands_for(const engine::queue_state& q, const void* sycl_queue) {
  if (q.handle == nullptr) return false;
  const core::platform& sycl = process::get().hardware.sycl();
  return sycl.name_of(q.handle) == sycl.name_of(sycl_queue);
}

// Adapters name their queue in every call, so the one that this thread used last takes no lock.
std::shared_ptr<engine::queue_state> adopted(void* sycl_queue, const void* caller) {
  required(sycl_queue, "the sycl::queue");
  if (engine::this_thread != nullptr) {
    const auto& latest = engine::this_thread->recent.front();
    if (latest && stands_for(*latest, sycl_queue)) return latest;
  }
  return engine::adopt(sycl_queue, caller).shared_from_this();
}

}  // namespace

cistern_status cistern_device_open(const char* resource, cistern_device* device) {
  return make_handle(device, [&]() -> engine::device_state& {
    return process::get().open(required(resource, "the resource string"));
  });
}

cistern_status cistern_device_release(cistern_device device) { return release_handle(device); }

cistern_status cistern_device_name(cistern_device device, const char** name) {
  return guarded(
      [&] { *required(name, "the place for the name") = device_of(device).info.name.c_str(); });
}

cistern_status cistern_device_memory(cistern_device device, size_t* free_bytes,
                                     size_t* total_bytes) {
  return guarded([&] {
    size_t& left = result(free_bytes, "the place for the free bytes");
    result(total_bytes, "the place for the total") = device_of(device).info.memory_bytes;
    const auto known = device_of(device).free_bytes();
    if (!known) throw unsupported{"this runtime does not say how much memory is free"};
    left = *known;
  });
}

cistern_status cistern_device_set_budget(cistern_device device, const char* budget) {
  return guarded([&] { device_of(device).set_budget(required(budget, "the budget")); });
}

cistern_status cistern_device_limit(cistern_device device, size_t* bytes) {
  return guarded([&] {
    size_t& limit = result(bytes, "the place for the limit");
    const engine::device_memory& pools = device_of(device).memory;
    limit = std::min(pools.budget_bytes(), pools.capacity_for(kind::device)->limit());
  });
}

cistern_status cistern_device_default_queue(cistern_device device, cistern_queue* queue) {
  return make_handle(queue, [&] { return device_of(device).default_queue(); });
}

cistern_status cistern_device_set_default_queue(cistern_device device, void* sycl_queue) {
  const void* const caller = __builtin_return_address(0);
  return guarded([&] { device_of(device).set_default_queue(adopted(sycl_queue, caller)); });
}

cistern_status cistern_queue_create(cistern_device device, cistern_queue* queue) {
  return make_handle(queue,
                     [&] { return engine::queue_state::create(device_of(device).home(), {}); });
}

cistern_status cistern_queue_adopt(void* sycl_queue, cistern_queue* queue) {
  const void* const caller = __builtin_return_address(0);
  return make_handle(queue, [&] { return adopted(sycl_queue, caller); });
}

int cistern_queue_is(cistern_queue queue, const void* sycl_queue) {
  bool is_same = false;
  guarded([&] { is_same = stands_for(queue_of(queue), required(sycl_queue, "the sycl::queue")); });
  return is_same ? 1 : 0;
}

cistern_status cistern_queue_adopt_stream(cistern_device device, void* stream,
                                          cistern_queue* queue) {
  return make_handle(queue, [&] {
    return engine::queue_state::over_native(device_of(device).home(), stream, {});
  });
}

cistern_status cistern_queue_device(cistern_queue queue, cistern_device* device) {
  return make_handle(device,
                     [&]() -> engine::device_state& { return queue_of(queue).home->device; });
}

cistern_status cistern_queue_stream(cistern_queue queue, void** stream) {
  return guarded([&] { result(stream, "the place for the stream") = queue_of(queue).native(); });
}

cistern_status cistern_queue_release(cistern_queue queue) { return release_handle(queue); }

cistern_status cistern_queue_native(cistern_queue queue, void** sycl_queue) {
  return guarded([&] {
    void*& place = result(sycl_queue, "the place for the sycl::queue");
    place = queue_of(queue).sycl_queue();
  });
}

cistern_status cistern_synchronize(cistern_queue queue) {
  return guarded([&] { queue_of(queue).synchronize(); });
}

cistern_status cistern_wait_for(cistern_queue queue, cistern_queue other) {
  return guarded([&] { queue_of(queue).follow(queue_of(other)); });
}

cistern_status cistern_queue_group(void* sycl_context, void* sycl_device, cistern_queue* group) {
  return make_handle(group, [&] {
    return process::get()
        .context_for(required(sycl_context, "the sycl::context"),
                     required(sycl_device, "the sycl::device"))
        ->group();
  });
}

cistern_status cistern_queue_join_group(cistern_queue queue) {
  return guarded([&] { engine::queue_set::join(*queue_of(queue).home->group(), queue_of(queue)); });
}

cistern_status cistern_queue_leave_group(cistern_queue queue) {
  return guarded([&] { queue_of(queue).home->group()->group->remove(queue_of(queue)); });
}

cistern_status cistern_release_pools(void* sycl_context) {
  return guarded(
      [&] { process::get().release_pools(required(sycl_context, "the sycl::context")); });
}
