// What the plug-in for PyTorch calls beside the C interface.
#include "../cistern/torch_plugin/package.hpp"

#include "api/c/boundary.hpp"
#include "framework_pools.hpp"
#include "interpreter.hpp"
#include "streams.hpp"

namespace cistern::torch_plugin {

cistern_queue cistern_torch_queue(int card, void* stream) {
  engine::queue_state& q = stream == no_stream ? python::cuda_device(card).home()->service_queue()
                                               : python::lasting_stream(card, stream);
  return new cistern_queue_s{q.shared_from_this()};
}

allocation cistern_torch_allocate(cistern_queue queue, std::size_t bytes, cistern_readiness ready,
                                  bool may_run_python) {
  if (bytes > core::largest_request) throw out_of_memory{"out of memory: no device has that much"};
  engine::queue_state& q = *queue->state;
  const allocation_options options{
      .ready = static_cast<readiness>(ready),
      .place = may_run_python ? python::call_site_if_wanted() : source_line{}};
  const auto attempt = [&]() -> allocation {
    void* const block =
        engine::allocate(python::framework_pools::get().pool_for(q), q, bytes, options);
    return {block, q.home->device.memory.capacity_for(kind::device)->used()};
  };
  return may_run_python ? python::collecting_garbage(attempt) : attempt();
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
