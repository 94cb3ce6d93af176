// The C interface: memory and transfers.
#include "api/c/boundary.hpp"
#include "engine/transfer/transfer.hpp"

using namespace cistern;
using namespace cistern::c_api;

namespace {

cistern_status copy_bytes(cistern_queue queue, const void* from, void* to, std::size_t bytes,
                          engine::completion done) {
  return guarded([&] {
    engine::copy(queue_of(queue), {{const_cast<void*>(from), bytes}, {to, bytes}}, nullptr, done);
  });
}

}  // namespace

cistern_status cistern_allocate_at(cistern_queue queue, cistern_kind kind, size_t bytes,
                                   const cistern_allocation_options* options, const char* file,
                                   unsigned line, void** pointer) {
  return guarded([&] {
    void*& block = result(pointer, "the place for the pointer");
    block = allocate_on(queue_of(queue), kind, bytes, options, line_of(file, line));
  });
}

cistern_status cistern_allocate(cistern_queue queue, cistern_kind kind, size_t bytes,
                                void** pointer) {
  return cistern_allocate_at(queue, kind, bytes, nullptr, nullptr, 0, pointer);
}

cistern_status cistern_allocate_with(cistern_queue queue, cistern_kind kind, size_t bytes,
                                     const cistern_allocation_options* options, void** pointer) {
  return cistern_allocate_at(queue, kind, bytes, options, nullptr, 0, pointer);
}

int cistern_wants_call_sites() {
  bool wanted = false;
  guarded([&] { wanted = engine::process::get().wants_call_sites(); });
  return wanted ? 1 : 0;
}

cistern_status cistern_deallocate(cistern_queue queue, void* pointer) {
  return guarded([&] { engine::deallocate(queue_of(queue), pointer); });
}

cistern_status cistern_reallocate(cistern_queue queue, void** pointer, size_t bytes) {
  return guarded([&] {
    void*& block = *required(pointer, "the place of the pointer");
    block = engine::reallocate(queue_of(queue), block, bytes, SIZE_MAX, {.place = {}});
  });
}

cistern_status cistern_used_on(cistern_queue queue, const void* pointer) {
  return guarded([&] { engine::used_on(queue_of(queue), pointer); });
}

cistern_status cistern_record_use(cistern_queue queue, const void* pointer) {
  return guarded([&] {
    const engine::timeline_ptr& user = queue_of(queue).order;
    const auto found = engine::lookup(pointer);
    if (!found) return;
    found->pool->blocks().live.edit(found->memory.start,
                                    [&](core::block_record& record) { record.add_user(user); });
  });
}

cistern_status cistern_adopt_usm(cistern_queue queue, void* pointer) {
  return guarded([&] { engine::adopt_usm(queue_of(queue), pointer); });
}

cistern_status cistern_release_usm(cistern_queue queue, void** pointer) {
  return guarded([&] {
    void*& block = *required(pointer, "the place of the pointer");
    block = engine::release_usm(queue_of(queue), block);
  });
}

cistern_status cistern_get_statistics(cistern_queue queue, cistern_kind kind,
                                      cistern_statistics* statistics) {
  return guarded([&] {
    cistern_statistics& into = result(statistics, "the place for the statistics");
    into = memory_of(queue).stats(kind_of(kind));
  });
}

cistern_status cistern_trim(cistern_queue queue, cistern_kind kind, size_t keep) {
  return guarded([&] { memory_of(queue).trim(kind_of(kind), keep); });
}

cistern_status cistern_copy(cistern_queue queue, const void* from, void* to, size_t bytes) {
  return copy_bytes(queue, from, to, bytes, engine::completion::all);
}

cistern_status cistern_copy_async(cistern_queue queue, const void* from, void* to, size_t bytes) {
  return copy_bytes(queue, from, to, bytes, engine::completion::later);
}

cistern_status cistern_fill(cistern_queue queue, void* to, size_t count, const void* value,
                            size_t value_size) {
  return guarded([&] {
    if (value_size == 0) reject("the value's size", " is 0");
    if (count > SIZE_MAX / value_size) detail::throw_too_many(count, value_size);
    engine::fill(queue_of(queue), {to, count * value_size},
                 {static_cast<const std::byte*>(required(value, "the value")), value_size},
                 nullptr);
  });
}
