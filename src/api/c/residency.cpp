// The C interface: sleeping, spilling, sharing and graphs.
#include <cistern/graph_memory.hpp>
#include <cistern/ipc.hpp>
#include <cistern/spillable_buffer.hpp>

#include <atomic>
#include <cstring>
#include <memory>

#include "api/c/boundary.hpp"

using namespace cistern::c_api;

struct cistern_spillable_s {
  cistern::untyped::spillable block;
  std::atomic<std::size_t> holds{0};
};

struct cistern_export_s {
  cistern::exported_block block;
};

struct cistern_import_s {
  cistern::imported_block block;
};

struct cistern_graph_memory_s {
  cistern::graph_memory memory;
};

namespace {

template <class Handle>
cistern_status release_handle(Handle* handle) {
  return guarded([&] { std::default_delete<Handle>{}(required(handle, "the handle")); });
}

cistern_spillable_s& spillable_of(cistern_spillable handle) {
  return *required(handle, "the spillable block");
}

}  // namespace

cistern_status cistern_suspend(cistern_queue queue) {
  return guarded([&] { cistern::default_pool(queue_of(queue)).suspend(); });
}

cistern_status cistern_resume(cistern_queue queue) {
  return guarded([&] { cistern::default_pool(queue_of(queue)).resume(); });
}

cistern_status cistern_discard_on_suspend(const void* block) {
  return guarded([&] { cistern::discard_on_suspend(block); });
}

cistern_status cistern_spillable_create(cistern_queue queue, size_t bytes,
                                        cistern_spillable* block) {
  return guarded([&] {
    cistern_spillable& handle = result(block, "the place for the spillable block");
    const cistern::queue& q = queue_of(queue);
    handle = new cistern_spillable_s{{q, cistern::default_pool(q), bytes, {.place = {}}}};
  });
}

cistern_status cistern_spillable_hold(cistern_queue queue, cistern_spillable block, int writes,
                                      void** pointer) {
  return guarded([&] {
    void*& start = result(pointer, "the place for the pointer");
    start = spillable_of(block).block.hold(queue_of(queue), writes != 0);
    ++block->holds;
  });
}

cistern_status cistern_spillable_let_go(cistern_queue queue, cistern_spillable block) {
  return guarded([&] {
    if (spillable_of(block).holds == 0) reject("the spillable block", " is not held");
    block->block.let_go(queue_of(queue));
    --block->holds;
  });
}

cistern_status cistern_spillable_prefetch(cistern_queue queue, cistern_spillable block) {
  return guarded([&] { spillable_of(block).block.prefetch(queue_of(queue)); });
}

cistern_status cistern_spillable_release(cistern_spillable block) {
  return guarded([&] {
    if (spillable_of(block).holds != 0) reject("the spillable block", " is still held");
    delete block;
  });
}

cistern_status cistern_set_spill_limit(cistern_queue queue, const char* limit) {
  return guarded([&] {
    cistern::default_pool(queue_of(queue)).set_spill_limit(required(limit, "the limit"));
  });
}

cistern_status cistern_get_spill_statistics(cistern_queue queue,
                                            cistern_spill_statistics* statistics) {
  return guarded([&] {
    cistern_spill_statistics& into = result(statistics, "the place for the statistics");
    const cistern::spill_statistics s = cistern::default_pool(queue_of(queue)).spill_stats();
    into = {s.spilled_bytes, s.host_bytes, s.spills, s.bytes_copied_out, s.bytes_copied_in};
  });
}

cistern_status cistern_export_create(cistern_queue queue, const void* pointer, void* handle,
                                     cistern_export* exported) {
  static_assert(sizeof(cistern::ipc_handle) == CISTERN_IPC_HANDLE_BYTES);
  return guarded([&] {
    cistern_export& made = result(exported, "the place for the export");
    required(handle, "the place for the handle");
    made = new cistern_export_s{{queue_of(queue), pointer}};
    std::memcpy(handle, made->block.handle().data(), CISTERN_IPC_HANDLE_BYTES);
  });
}

cistern_status cistern_export_release(cistern_export exported) { return release_handle(exported); }

cistern_status cistern_import_create(cistern_queue queue, const void* handle, size_t handle_bytes,
                                     cistern_import* imported) {
  return guarded([&] {
    cistern_import& made = result(imported, "the place for the import");
    const auto* const bytes = static_cast<const std::byte*>(required(handle, "the handle"));
    made = new cistern_import_s{{queue_of(queue), {bytes, handle_bytes}}};
  });
}

cistern_status cistern_import_data(cistern_import imported, void** pointer, size_t* bytes) {
  return guarded([&] {
    const cistern::imported_block& block = required(imported, "the import")->block;
    *required(pointer, "the place for the pointer") = block.data();
    *required(bytes, "the place for the size") = block.size();
  });
}

cistern_status cistern_import_release(cistern_import imported) { return release_handle(imported); }

cistern_status cistern_graph_memory_create(cistern_queue queue, cistern_graph_memory* memory) {
  return guarded([&] {
    cistern_graph_memory& made = result(memory, "the place for the graph's memory");
    made = new cistern_graph_memory_s{cistern::graph_memory{queue_of(queue)}};
  });
}

cistern_status cistern_graph_memory_add(cistern_graph_memory memory, cistern_queue queue) {
  return guarded([&] { required(memory, "the graph's memory")->memory.add(queue_of(queue)); });
}

cistern_status cistern_graph_memory_release(cistern_graph_memory memory) {
  return release_handle(memory);
}
