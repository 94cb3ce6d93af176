#include "devices/sycl/device.hpp"

#include "base/options.hpp"
#include "devices/sycl/context.hpp"
#include "devices/sycl/kernels.hpp"

namespace cistern::on_sycl {
namespace {

device_info info_of(const sycl::device& d) {
  const char* const unless_gpu = d.is_cpu() ? "cpu" : "accelerator";
  return {.resource = {},
          .name = std::string{core::trimmed(d.get_info<sycl::info::device::name>())},
          .type = d.is_gpu() ? "gpu" : unless_gpu,
          .backend = backend::backend_name(d),
          .memory_bytes = backend::memory_size(d),
          .integrated = backend::is_integrated(d),
          .device_memory = d.has(sycl::aspect::usm_device_allocations),
          .pinned_memory = d.has(sycl::aspect::usm_host_allocations),
          .shared_memory = d.has(sycl::aspect::usm_shared_allocations),
          .virtual_memory = backend::has_virtual_memory(d),
          .fp64 = d.has(sycl::aspect::fp64)};
}

core::device_facts facts_of(const sycl::device& d) {
  return {.info = info_of(d),
          .uuid = backend::uuid(d),
          .ordinal = backend::ordinal(d),
          .knows_memory_size = backend::knows_memory_size(d),
          .shares_pinned_allocations = backend::has_concurrent_pinned_memory(d),
          .shares_shared_allocations = backend::has_concurrent_shared_memory(d),
          .free_waits_for_device = backend::free_waits_for_device(d),
          .has_siblings = d.get_platform().get_devices().size() > 1,
          .mirrors_to_siblings = backend::mirrors_across_devices(d)};
}

}  // namespace

device::device(sycl::device d)
    : handle{std::move(d)},
      facts_{call_sycl("describe a device", [&] { return facts_of(handle); })} {}

std::optional<std::size_t> device::free_bytes() const { return backend::free_memory(handle); }

bool device::has_kernels() const { return kernels_for(*this) != nullptr; }

bool device::runs_library_kernels() const {
  std::call_once(asked_for_kernels_, [&] {
    runs_library_kernels_ = core::options::kernels.read() && call_sycl("look for kernels", [&] {
                              return detail::is_compiled_for<backend::in_library>(handle);
                            });
  });
  return runs_library_kernels_;
}

std::shared_ptr<core::context_api> device::open(bool own_context) {
  return in(call_sycl("open the device", [&] {
    return own_context ? sycl::context{handle} : sycl::queue{handle}.get_context();
  }));
}

std::shared_ptr<context> device::in(const sycl::context& wanted) {
  const std::lock_guard lock{mutex_};
  if (!contexts_are_separate_) {
    contexts_are_separate_ =
        call_sycl("open the device", [&] { return backend::contexts_are_separate(handle); });
  }
  if (only_context_) return only_context_;
  std::erase_if(contexts_, [](const auto& c) { return c.expired(); });
  for (const auto& weak : contexts_) {
    if (auto known = weak.lock(); known && known->handle == wanted) return known;
  }
  auto fresh = std::make_shared<context>(*this, wanted);
  contexts_.push_back(fresh);
  if (!*contexts_are_separate_) only_context_ = fresh;
  return fresh;
}

std::shared_ptr<context> device::only_context() {
  const std::lock_guard lock{mutex_};
  return only_context_;
}

}  // namespace cistern::on_sycl
