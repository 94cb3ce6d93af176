#include "devices/simulated/device.hpp"

#include <cstring>

namespace cistern::simulated {

gpu::gpu(const device_options& options)
    : memory{options.driver},
      pinned{options.pinned_bytes},
      shared{options.driver.capacity},
      commands{options.seed, options.eagerness},
      facts_{.info = {.resource = {},
                      .name = "a simulated device",
                      .type = "gpu",
                      .backend = std::string{options.driver.backend},
                      .memory_bytes = options.driver.capacity,
                      .device_memory = true,
                      .pinned_memory = true,
                      .shared_memory = true,
                      .virtual_memory = options.driver.can_map},
             .uuid = {},
             .shares_pinned_allocations = true,
             .shares_shared_allocations = true,
             .free_waits_for_device = options.free_waits_for_device},
      has_kernels_{options.has_kernels} {
  if (options.free_waits_for_device) memory.before_release = [this] { commands.run_all(); };
}

void gpu::move(core::byte_copy what) {
  while (what.bytes != 0) {
    const auto from = memory.bytes_at(what.from, what.bytes);
    const auto to = memory.bytes_at(what.to, from.size());
    std::memcpy(to.data(), from.data(), to.size());
    what = {what.to + to.size(), what.from + to.size(), what.bytes - to.size()};
  }
}

std::optional<std::size_t> gpu::free_bytes() const { return memory.capacity() - memory.in_use(); }

std::shared_ptr<core::context_api> gpu::open(bool /*own_context*/) {
  return {std::shared_ptr<void>{}, this};
}

core::memory_source& gpu::source(kind of) {
  if (of == kind::device) return memory;
  return of == kind::pinned ? pinned : shared;
}

kind gpu::classify(const void* pointer) const {
  if (memory.contains(pointer)) return kind::device;
  if (pinned.contains(pointer)) return kind::pinned;
  return shared.contains(pointer) ? kind::shared : kind::host;
}

std::shared_ptr<core::stream> gpu::make_stream(const queue_options& /*options*/,
                                               std::shared_ptr<core::error_log> errors) {
  return std::make_shared<stream>(*this, true, std::move(errors));
}

std::shared_ptr<core::stream> gpu::wrap(void* /*native*/, std::function<void()> /*on_release*/) {
  throw unsupported{"a simulated device has no native streams"};
}

bool gpu::pin(core::range pageable) {
  return pins.with([&](auto& starts) { return starts.insert(pageable.start).second; });
}

void gpu::unpin(core::address start) {
  pins.with([&](auto& starts) { starts.erase(start); });
}

// The importer is this process too, so an address is its own name.
std::size_t gpu::export_allocation(core::address inside, core::driver_handle& name) {
  std::memcpy(name.data(), &inside, sizeof inside);
  return 0;
}

core::address gpu::import_allocation(const core::driver_handle& name, int /*exporting_process*/) {
  core::address start = 0;
  std::memcpy(&start, name.data(), sizeof start);
  return start;
}

}  // namespace cistern::simulated
