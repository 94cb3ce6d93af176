// The C interface: devices and queues.
#include <cistern/interop.hpp>
#include <cistern/pool.hpp>
#include <cistern/queue_group.hpp>

#include <memory>

#include "api/c/boundary.hpp"

using namespace cistern::c_api;

namespace {

const cistern::device& device_of(cistern_device handle) {
  return required(handle, "the device")->device;
}

cistern::queue adopted(void* sycl_queue) {
  return cistern::queue{*static_cast<const sycl::queue*>(required(sycl_queue, "the sycl::queue"))};
}

template <class Make>
cistern_status make_queue(cistern_queue* queue, Make make) {
  return guarded([&] {
    cistern_queue& handle = result(queue, "the place for the queue");
    handle = std::make_unique<cistern_queue_s>(cistern_queue_s{make()}).release();
  });
}

}  // namespace

cistern_status cistern_device_open(const char* resource, cistern_device* device) {
  return guarded([&] {
    cistern_device& handle = result(device, "the place for the device");
    handle = std::make_unique<cistern_device_s>(
                 cistern_device_s{cistern::device{required(resource, "the resource string")}})
                 .release();
  });
}

cistern_status cistern_device_release(cistern_device device) {
  return guarded([&] { std::default_delete<cistern_device_s>{}(required(device, "the device")); });
}

cistern_status cistern_device_name(cistern_device device, const char** name) {
  return guarded(
      [&] { *required(name, "the place for the name") = device_of(device).info().name.c_str(); });
}

cistern_status cistern_device_memory(cistern_device device, size_t* free_bytes,
                                     size_t* total_bytes) {
  return guarded([&] {
    size_t& left = result(free_bytes, "the place for the free bytes");
    result(total_bytes, "the place for the total") = device_of(device).info().memory_bytes;
    const auto known = device_of(device).free_bytes();
    if (!known) throw cistern::unsupported{"this runtime does not say how much memory is free"};
    left = *known;
  });
}

cistern_status cistern_device_set_budget(cistern_device device, const char* budget) {
  return guarded([&] { device_of(device).set_budget(required(budget, "the budget")); });
}

cistern_status cistern_device_default_queue(cistern_device device, cistern_queue* queue) {
  return make_queue(queue, [&] { return device_of(device).default_queue(); });
}

cistern_status cistern_device_set_default_queue(cistern_device device, void* sycl_queue) {
  return guarded([&] { device_of(device).set_default_queue(adopted(sycl_queue)); });
}

cistern_status cistern_queue_create(cistern_device device, cistern_queue* queue) {
  return make_queue(queue, [&] { return cistern::queue{device_of(device)}; });
}

cistern_status cistern_queue_adopt(void* sycl_queue, cistern_queue* queue) {
  return make_queue(queue, [&] { return adopted(sycl_queue); });
}

cistern_status cistern_queue_adopt_stream(cistern_device device, void* stream,
                                          cistern_queue* queue) {
  return make_queue(queue, [&] { return cistern::adopt_stream(device_of(device), stream); });
}

cistern_status cistern_queue_stream(cistern_queue queue, void** stream) {
  return guarded([&] {
    result(stream, "the place for the stream") = cistern::native_stream(queue_of(queue));
  });
}

cistern_status cistern_queue_release(cistern_queue queue) {
  return guarded([&] { std::default_delete<cistern_queue_s>{}(required(queue, "the queue")); });
}

cistern_status cistern_queue_native(cistern_queue queue, void** sycl_queue) {
  return guarded([&] {
    *required(sycl_queue, "the place for the sycl::queue") = &queue_of(queue).sycl_queue();
  });
}

cistern_status cistern_synchronize(cistern_queue queue) {
  return guarded([&] { queue_of(queue).wait(); });
}

cistern_status cistern_wait_for(cistern_queue queue, cistern_queue other) {
  return guarded([&] { queue_of(queue).wait_for(queue_of(other)); });
}

cistern_status cistern_queue_group(void* sycl_context, void* sycl_device, cistern_queue* group) {
  return make_queue(group, [&] {
    return cistern::queue_group{
        *static_cast<const sycl::context*>(required(sycl_context, "the sycl::context")),
        *static_cast<const sycl::device*>(required(sycl_device, "the sycl::device"))}
        .as_queue();
  });
}

cistern_status cistern_queue_join_group(cistern_queue queue) {
  return guarded([&] { const cistern::queue_group joined{queue_of(queue)}; });
}

cistern_status cistern_queue_leave_group(cistern_queue queue) {
  return guarded([&] { cistern::queue_group{queue_of(queue)}.remove(queue_of(queue)); });
}

cistern_status cistern_release_pools(void* sycl_context) {
  return guarded([&] {
    cistern::release_pools(
        *static_cast<const sycl::context*>(required(sycl_context, "the sycl::context")));
  });
}
