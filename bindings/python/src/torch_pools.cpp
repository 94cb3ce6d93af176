// What the plug-in for PyTorch calls.
#include "../cistern/torch_plugin/pools.hpp"

#include "devices/cuda/device.hpp"
#include "engine/transfer/transfer.hpp"
#include "framework_pools.hpp"
#include "interpreter.hpp"
#include "streams.hpp"

namespace cistern::torch_plugin {
namespace {

using engine::queue_state;

queue_state& queue_for(int card, void* stream) {
  if (card == by_sycl_queue) return python::xpu_stream(stream);
  if (stream == no_stream) return python::cuda_device(card).home()->service_queue();
  return python::lasting_stream(card, stream);
}

std::size_t reserved_on(const engine::device_state& on) {
  return on.memory.capacity_for(kind::device)->used();
}

}  // namespace

allocation cistern_torch_allocate(int card, void* stream, std::size_t bytes, bool may_run_python) {
  if (bytes > core::largest_request) throw out_of_memory{"out of memory: no device has that much"};
  const on_cuda::context_scope keeps_the_device;
  const allocation_options options{
      .ready = stream == no_stream ? readiness::idle : readiness::automatic,
      .place = may_run_python ? python::call_site_if_wanted() : source_line{}};
  const auto attempt = [&]() -> allocation {
    queue_state& q = queue_for(card, stream);  // a collection may have dropped it
    void* const block =
        engine::allocate(python::framework_pools::get().pool_for(q), q, bytes, options);
    return {block, reserved_on(q.home->device)};
  };
  return may_run_python ? python::collecting_garbage(attempt) : attempt();
}

void cistern_torch_free(int card, void* stream, void* block) {
  const on_cuda::context_scope keeps_the_device;
  engine::deallocate(queue_for(card, stream), block);
}

void cistern_torch_record_stream(int card, void* stream, void* block) {
  const on_cuda::context_scope keeps_the_device;
  const auto found = engine::lookup(block);
  if (!found) return;
  const engine::timeline_ptr& user = queue_for(card, stream).order;
  found->pool->blocks().live.edit(found->memory.start,
                                  [&](core::block_record& record) { record.add_user(user); });
}

void cistern_torch_copy(int card, void* stream, const void* from, void* to, std::size_t bytes) {
  const on_cuda::context_scope keeps_the_device;
  engine::copy(queue_for(card, stream), {{const_cast<void*>(from), bytes}, {to, bytes}}, nullptr,
               engine::completion::all);
}

void cistern_torch_trim(int card, void* stream) {
  const on_cuda::context_scope keeps_the_device;
  queue_for(card, stream).home->device.memory.trim(kind::device, 0);
}

void cistern_torch_set_budget(int card, void* stream, double fraction) {
  const on_cuda::context_scope keeps_the_device;
  engine::device_state& on = queue_for(card, stream).home->device;
  on.memory.set_budget(
      static_cast<std::size_t>(fraction * static_cast<double>(on.info.memory_bytes)));
}

pool_figures cistern_torch_figures(int card, void* stream) {
  const on_cuda::context_scope keeps_the_device;
  engine::device_state& on = queue_for(card, stream).home->device;
  const statistics all = on.memory.stats(kind::device);
  return {reserved_on(on), all.largest_free_bytes,
          std::min(on.memory.budget_bytes(), on.info.memory_bytes), all.driver_allocations,
          all.driver_frees};
}

void cistern_torch_list_unused(int card, std::vector<extent>* into) {
  for (const auto& pool : python::cuda_device(card).memory.resources(kind::device)) {
    for (core::queue_heap* h : pool->blocks().held.all_heaps()) {
      const std::lock_guard lock{*h};
      h->blocks().for_each([&](const core::block& b) {
        if (!b.is_live() || h->is_freed(b)) into->push_back({b.start, b.size});
      });
    }
  }
}

layout cistern_torch_locate(const void* block, void** slab) {
  const auto found = engine::lookup(block);
  if (!found) return layout::elsewhere;
  if (found->pool->is_virtual()) return layout::in_pages;
  const int card = found->pool->device.facts.ordinal;
  *slab = core::pointer_to(python::driver_allocation_around(card, block).start);
  return layout::in_slab;
}

}  // namespace cistern::torch_plugin
