// The C interface: sleeping, spilling, sharing and graphs.
#include <cstring>

#include "api/c/boundary.hpp"
#include "engine/memory/graph_state.hpp"
#include "engine/memory/sharing.hpp"
#include "engine/memory/spillable_block.hpp"

using namespace cistern;
using namespace cistern::c_api;

struct cistern_spillable_s {
  std::shared_ptr<engine::spillable_block> block;  // null for 0 bytes
  std::atomic<std::size_t> holds{0};
};

struct cistern_export_s {
  std::shared_ptr<engine::export_state> state;
};

struct cistern_import_s {
  std::shared_ptr<engine::import_state> state;
};

struct cistern_graph_memory_s {
  std::shared_ptr<engine::graph_state> state;
};

namespace {

cistern_spillable_s& spillable_of(cistern_spillable handle) {
  return *required(handle, "the spillable block");
}

engine::resource& device_pool_of(cistern_queue queue) {
  return queue_of(queue).home->default_pool(kind::device);
}

}  // namespace

cistern_status cistern_suspend(cistern_queue queue) {
  return guarded([&] { memory_of(queue).suspend(device_pool_of(queue)); });
}

cistern_status cistern_resume(cistern_queue queue) {
  return guarded([&] { memory_of(queue).resume(); });
}

cistern_status cistern_discard_on_suspend(const void* block) {
  return guarded([&] { engine::discard_on_suspend(block); });
}

cistern_status cistern_spillable_create_at(const char* file, unsigned line, cistern_queue queue,
                                           size_t bytes, cistern_spillable* block) {
  return make_handle(block, [&] {
    return engine::spillable_block::create(queue_of(queue), device_pool_of(queue), bytes,
                                           {.place = line_of(file, line)});
  });
}

cistern_status cistern_spillable_create(cistern_queue queue, size_t bytes,
                                        cistern_spillable* block) {
  return cistern_spillable_create_at(nullptr, 0, queue, bytes, block);
}

cistern_status cistern_spillable_hold(cistern_queue queue, cistern_spillable block, int writes,
                                      void** pointer) {
  return guarded([&] {
    void*& start = result(pointer, "the place for the pointer");
    if (spillable_of(block).block) start = block->block->hold(queue_of(queue), writes != 0);
    ++block->holds;
  });
}

cistern_status cistern_spillable_let_go(cistern_queue queue, cistern_spillable block) {
  return guarded([&] {
    if (spillable_of(block).holds == 0) reject("the spillable block", " is not held");
    if (block->block) block->block->let_go(queue_of(queue));
    --block->holds;
  });
}

cistern_status cistern_spillable_prefetch(cistern_queue queue, cistern_spillable block) {
  return guarded([&] {
    if (spillable_of(block).block) block->block->prefetch(queue_of(queue));
  });
}

cistern_status cistern_spillable_release(cistern_spillable block) {
  return guarded([&] {
    if (spillable_of(block).holds != 0) reject("the spillable block", " is still held");
    delete block;
  });
}

cistern_status cistern_set_spill_limit(cistern_queue queue, const char* limit) {
  return guarded([&] { device_pool_of(queue).set_spill_limit(required(limit, "the limit")); });
}

cistern_status cistern_get_spill_statistics(cistern_queue queue,
                                            cistern_spill_statistics* statistics) {
  return guarded([&] {
    cistern_spill_statistics& into = result(statistics, "the place for the statistics");
    into = memory_of(queue).spill_stats();
  });
}

cistern_status cistern_export_create(cistern_queue queue, const void* pointer, void* handle,
                                     cistern_export* exported) {
  static_assert(sizeof(ipc_handle) == CISTERN_IPC_HANDLE_BYTES);
  return make_handle(exported, [&] {
    required(handle, "the place for the handle");
    auto state = core::make_fork_safe<engine::export_state>(queue_of(queue), pointer);
    std::memcpy(handle, state->handle().data(), CISTERN_IPC_HANDLE_BYTES);
    return state;
  });
}

cistern_status cistern_export_release(cistern_export exported) { return release_handle(exported); }

cistern_status cistern_import_create(cistern_queue queue, const void* handle, size_t handle_bytes,
                                     cistern_import* imported) {
  return make_handle(imported, [&] {
    const std::span bytes{static_cast<const std::byte*>(required(handle, "the handle")),
                          handle_bytes};
    return core::make_fork_safe<engine::import_state>(queue_of(queue), bytes);
  });
}

cistern_status cistern_import_data(cistern_import imported, void** pointer, size_t* bytes) {
  return guarded([&] {
    const engine::import_state& block = *required(imported, "the import")->state;
    *required(pointer, "the place for the pointer") = block.data();
    *required(bytes, "the place for the size") = block.size();
  });
}

cistern_status cistern_import_release(cistern_import imported) { return release_handle(imported); }

cistern_status cistern_graph_memory_create(cistern_queue queue, cistern_graph_memory* memory) {
  return make_handle(memory, [&] { return engine::graph_state::create(queue_of(queue)); });
}

cistern_status cistern_graph_memory_add(cistern_graph_memory memory, cistern_queue queue) {
  return guarded([&] { required(memory, "the graph's memory")->state->add(queue_of(queue)); });
}

cistern_status cistern_graph_memory_release(cistern_graph_memory memory) {
  return release_handle(memory);
}
