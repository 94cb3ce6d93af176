#include "runtime/machine.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::detail {
namespace {

core::candidate candidate_for(const sycl::device& d) {
  const char* const unless_gpu = d.is_cpu() ? "cpu" : "accelerator";
  return {.name = std::string{core::trimmed(d.get_info<sycl::info::device::name>())},
          .type = d.is_gpu() ? "gpu" : unless_gpu,
          .backend = backend::backend_name(d),
          .uuid = backend::uuid(d),
          .integrated = backend::is_integrated(d),
          .has_usm = d.has(sycl::aspect::usm_device_allocations)};
}

}  // namespace

machine::machine() {
  call_sycl("list the devices", [&] {
    devices = sycl::device::get_devices();
    for (const sycl::device& d : devices) candidates.push_back(candidate_for(d));
  });
}

device_info machine::describe(const sycl::device& d) const {
  const core::candidate c = candidate_for(d);
  std::string resource = c.backend + ':' + c.type;  // a sub-device, or a card's second listing
  for (const auto& listed : core::list_devices(candidates)) {
    if (devices[listed.index] == d) resource = listed.resource;
  }
  return {.resource = resource,
          .name = c.name,
          .type = c.type,
          .backend = c.backend,
          .memory_bytes = backend::memory_size(d),
          .integrated = c.integrated,
          .device_memory = c.has_usm,
          .pinned_memory = d.has(sycl::aspect::usm_host_allocations),
          .shared_memory = d.has(sycl::aspect::usm_shared_allocations),
          .virtual_memory = backend::has_virtual_memory(d),
          .fp64 = d.has(sycl::aspect::fp64)};
}

std::size_t machine::ranks_on(const device_info& d) const {
  std::size_t alike = 0;
  for (const auto& listed : core::list_devices(candidates)) {
    const core::candidate& c = candidates[listed.index];
    alike += c.has_usm && c.type == d.type && c.integrated == d.integrated ? 1U : 0U;
  }
  alike = std::max<std::size_t>(alike, 1);
  return core::divide_up(core::local_rank_count().value_or(1), alike);
}

}  // namespace cistern::detail
