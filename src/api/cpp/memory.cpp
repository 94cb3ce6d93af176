// <cistern/memory.hpp>, and the allocations of <cistern/untyped.hpp>
#include <cistern/memory.hpp>

#include "api/cpp/events.hpp"
#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"

namespace cistern {

void* untyped::allocate(queue_ref q, std::size_t bytes, kind memory,
                        const allocation_options& options) {
  return engine::allocate(engine::pool_of(q.impl(), memory), q.impl(), bytes, options);
}

void deallocate(queue_ref q, const void* pointer) { engine::deallocate(q.impl(), pointer); }

void deallocate(queue_ref q, const void* pointer, const after_events& events) {
  engine::deallocate_anywhere(q.impl(), pointer, detail::marker_of(events));
}

void untyped::deallocate_or_warn(queue_ref q, const void* pointer) noexcept {
  core::warn_on_failure([&] { engine::deallocate(q.impl(), pointer); });
}

void* untyped::reallocate(queue_ref q, void* pointer, std::size_t bytes, std::size_t bytes_to_keep,
                          const allocation_options& options) {
  return engine::reallocate(q.impl(), pointer, bytes, bytes_to_keep, options);
}

void adopt_usm(queue_ref q, void* pointer) { engine::adopt_usm(q.impl(), pointer); }
void* release_usm(queue_ref q, void* pointer) { return engine::release_usm(q.impl(), pointer); }
void used_on(queue_ref q, const void* pointer) { engine::used_on(q.impl(), pointer); }

std::optional<block_info> lookup(const void* pointer) {
  const auto found = engine::lookup(pointer);
  if (!found) return std::nullopt;
  // C or Python may have allocated it through NVIDIA's driver alone.
  engine::device_state& on = found->pool->device;
  const device owner =
      on.info.runtime == "sycl" ? device{on} : device{fmt::format("cuda:{}", on.facts.ordinal)};
  return block_info{core::pointer_to(found->memory.start), found->memory.size, found->pool->memory,
                    owner};
}

location locate(queue_ref q, const void* pointer) {
  const std::optional<block_info> block = lookup(pointer);
  const kind memory = block ? block->memory : q.impl().home->api.classify(pointer);
  if (memory == kind::host) return {memory, std::nullopt};
  if (block) return {memory, block->owner};
  return {memory, device{on_sycl::call_sycl("find a pointer's device", [&] {
            return sycl::get_pointer_device(pointer, q.handle().sycl_queue().get_context());
          })}};
}

std::vector<std::string> check_memory() { return engine::process::get().check_memory(); }

}  // namespace cistern
