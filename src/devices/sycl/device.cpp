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
          .memory_bytes = d.get_info<sycl::info::device::global_mem_size>(),
          .device_memory = d.has(sycl::aspect::usm_device_allocations),
          .pinned_memory = d.has(sycl::aspect::usm_host_allocations),
          .shared_memory = d.has(sycl::aspect::usm_shared_allocations),
          .virtual_memory = backend::has_virtual_memory(d),
          .fp64 = d.has(sycl::aspect::fp64)};
}

on_cuda::device* card_behind(const sycl::device& d) {
  if (backend::backend_name(d) != "cuda") return nullptr;
  return on_cuda::find_cards().numbered(backend::ordinal(d));
}

// Workaround "atomics or nothing" (SYCL 2020): the aspect for concurrent access to pinned memory
// also promises atomics across the link, which few GPUs have. CUDA and HIP promise the rest
// themselves, and on Level Zero the runtime's own host allocations are parts of larger ones.
//
// Workaround "mirrored contexts" (Level Zero under DPC++ 2025): an allocation is made resident on
// every GPU of its context, and the driver then keeps a copy in host memory.
core::device_facts facts_of(const sycl::device& d, const on_cuda::device* card) {
  const device_info info = info_of(d);
  const bool is_cuda_or_hip = info.backend == "cuda" || info.backend == "hip";
  const bool is_level_zero = info.backend == "level_zero";
  core::device_facts facts{
      .info = info,
      .uuid = {},
      .driver_version = d.get_info<sycl::info::device::driver_version>(),
      .ordinal = backend::ordinal(d),
      .shares_pinned_allocations = d.has(sycl::aspect::usm_atomic_host_allocations) ||
                                   (info.pinned_memory && (is_cuda_or_hip || is_level_zero)),
      .shares_shared_allocations = d.has(sycl::aspect::usm_atomic_shared_allocations),
      .free_waits_for_device = is_cuda_or_hip,
      .has_siblings = d.get_platform().get_devices().size() > 1,
      .mirrors_to_siblings = is_level_zero};
  backend::complete(d, facts);
  // Workaround "boundless CPU" (AdaptiveCpp 24.06): it reports 2^64 bytes for it.
  if (d.is_cpu()) facts.info.memory_bytes = std::min(info.memory_bytes, core::host_memory_size());
  if (card != nullptr) {
    facts.uuid = card->facts().uuid;
    facts.info.virtual_memory = card->facts().info.virtual_memory;
    facts.shares_shared_allocations = card->facts().shares_shared_allocations;
    facts.kernels_reach_pinned_ranges = card->facts().kernels_reach_pinned_ranges;
    facts.copies_pageable_at_once = card->facts().copies_pageable_at_once;
  }
  return facts;
}

}  // namespace

device::device(sycl::device d)
    : handle{std::move(d)},
      card{card_behind(handle)},
      facts_{call_sycl("describe a device", [&] { return facts_of(handle, card); })} {}

std::optional<std::size_t> device::free_bytes() const {
  return card != nullptr ? card->free_bytes() : backend::free_memory(handle);
}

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
