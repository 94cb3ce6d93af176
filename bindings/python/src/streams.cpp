#include "streams.hpp"

#include <cistern/queue_group.hpp>

#include <map>
#include <mutex>

#include "cuda_context.hpp"

namespace cistern::python {
namespace {

int ordinal_of(const sycl::device& d) {
  return sycl::get_native<sycl::backend::ext_oneapi_cuda>(d);
}

}  // namespace

device cuda_device(int ordinal) {
  bool any = false;
  for (const sycl::device& d : sycl::device::get_devices()) {
    if (d.get_backend() != sycl::backend::ext_oneapi_cuda) continue;
    if (ordinal_of(d) == ordinal) return device{d};
    any = true;
  }
  if (any) {
    throw device_not_found{"SYCL does not list CUDA device " + std::to_string(ordinal) +
                           "; is ONEAPI_DEVICE_SELECTOR set?"};
  }
  throw device_not_found{
      "SYCL lists no CUDA device. It needs Unified Runtime's CUDA adapter, "
      "libur_adapter_cuda.so.0, "
      "which the DPC++ of conda-forge and Intel leaves out; name yours in UR_ADAPTERS_FORCE_LOAD"};
}

int cuda_ordinal(const device& on) { return ordinal_of(on.sycl_device()); }

// Never destroyed: a framework frees its last blocks from static destructors.
const queue& lasting_stream(int ordinal, void* stream) {
  using table = std::map<std::pair<int, void*>, queue>;
  static auto* const queues = new table;
  static auto* const mutex = new std::mutex;
  thread_local const table::value_type* latest = nullptr;

  const std::pair key{ordinal, stream};
  if (latest != nullptr && latest->first == key) return latest->second;
  const std::lock_guard lock{*mutex};
  auto found = queues->find(key);
  if (found == queues->end())
    found = queues->emplace(key, adopt_stream(cuda_device(ordinal), stream)).first;
  latest = &*found;
  return found->second;
}

void synchronize(const device& on) {
  if (on.sycl_device().get_backend() != sycl::backend::ext_oneapi_cuda)
    return queue_group{on.default_queue().sycl_queue().get_context(), on.sycl_device()}.wait();
  std::ignore = on.free_bytes();  // makes the device's context the thread's current one
  synchronize_cuda_context();
}

}  // namespace cistern::python
