// The C interface: calls on CUDA streams that may be destroyed at any time.
#include "api/c/boundary.hpp"
#include "devices/cuda/borrowed_stream.hpp"
#include "engine/transfer/transfer.hpp"

using namespace cistern;
using namespace cistern::c_api;

namespace {

engine::device_state& device_of_stream(void* stream) {
  thread_local engine::device_state* latest = nullptr;
  core::require_unforked();
  on_cuda::device& card = on_cuda::card_of(stream);
  if (latest == nullptr || &latest->api != &card) latest = &engine::process::get().open(card);
  return *latest;
}

// Calls `use` with the stream's queue. The legacy stream lasts for good, and so needs no event at
// each free.
void with_queue_of(void* stream, bool frees, auto use) {
  engine::device_state& on = device_of_stream(stream);
  auto& card = static_cast<on_cuda::device&>(on.api);
  if (core::address_of(stream) <= on_cuda::legacy_stream)
    return use(engine::adopt_native(on, nullptr));
  if (on_cuda::is_capturing(card, stream)) {
    return use(*std::make_shared<engine::queue_state>(
        on.home(), std::make_shared<on_cuda::captured_stream>(card, stream)));
  }

  constexpr std::size_t unlike_any_address = std::size_t{1} << 63U;
  const std::size_t name = on_cuda::borrowed_stream::id_of(card, stream) | unlike_any_address;
  engine::queue_state& q = engine::adopt_named(
      on, name, [&] { return std::make_shared<on_cuda::borrowed_stream>(card, stream); });
  if (frees) static_cast<on_cuda::borrowed_stream&>(*q.stream).catch_up();
  use(q);
}

cistern_status copy_on_stream(void* stream, const void* from, void* to, std::size_t bytes,
                              engine::completion done) {
  return guarded([&] {
    with_queue_of(stream, false, [&](engine::queue_state& q) {
      engine::copy(q, {{const_cast<void*>(from), bytes}, {to, bytes}}, nullptr, done);
    });
  });
}

}  // namespace

cistern_status cistern_stream_allocate(void* stream, cistern_kind kind, size_t bytes,
                                       const cistern_allocation_options* options, const char* file,
                                       unsigned line, void** pointer) {
  return guarded([&] {
    void*& block = result(pointer, "the place for the pointer");
    with_queue_of(stream, false, [&](engine::queue_state& q) {
      block = allocate_on(q, kind, bytes, options, line_of(file, line));
    });
  });
}

cistern_status cistern_stream_deallocate(void* stream, void* pointer) {
  return guarded([&] {
    if (pointer == nullptr || core::forked) return;
    with_queue_of(stream, true, [&](engine::queue_state& q) { engine::deallocate(q, pointer); });
  });
}

cistern_status cistern_stream_copy(void* stream, const void* from, void* to, size_t bytes) {
  return copy_on_stream(stream, from, to, bytes, engine::completion::all);
}

cistern_status cistern_stream_copy_async(void* stream, const void* from, void* to, size_t bytes) {
  return copy_on_stream(stream, from, to, bytes, engine::completion::later);
}
