#include "streams.hpp"

#include "cuda_context.hpp"

namespace cistern::python {
namespace {

bool is_cuda(const core::device_facts& facts) { return facts.info.backend == "cuda"; }

}  // namespace

device_state& cuda_device(int ordinal) {
  thread_local device_state* latest = nullptr;
  if (latest != nullptr && latest->facts.ordinal == ordinal) return *latest;
  bool any = false;
  for (core::device_api* d : process::get().hardware().devices) {
    if (!is_cuda(d->facts())) continue;
    if (d->facts().ordinal == ordinal) return *(latest = &process::get().open(*d));
    any = true;
  }
  if (any) {
    throw device_not_found{
        fmt::format("SYCL does not list CUDA device {}; is ONEAPI_DEVICE_SELECTOR set?", ordinal)};
  }
  throw device_not_found{
      "SYCL lists no CUDA device. It needs Unified Runtime's CUDA adapter, "
      "libur_adapter_cuda.so.0, "
      "which the DPC++ of conda-forge and Intel leaves out; name yours in UR_ADAPTERS_FORCE_LOAD"};
}

void synchronize(device_state& on) {
  if (!is_cuda(on.facts)) return on.home()->group()->synchronize();
  std::ignore = on.free_bytes();  // makes the device's context the thread's current one
  synchronize_cuda_context();
}

}  // namespace cistern::python
