// The C interface: memory and transfers.
#include <cistern/pool.hpp>
#include <cistern/transfer.hpp>

#include <memory>
#include <set>

#include "api/c/boundary.hpp"
#include "base/options.hpp"
#include "runtime/process.hpp"

using namespace cistern::c_api;

struct cistern_block_s {
  void* data;
  std::size_t bytes;
  cistern_kind kind;
  bool owned;
};

namespace {

// C has no source line to give.
constexpr cistern::allocation_options from_c{.place = {}};

cistern_block_s& block_of(cistern_block handle) { return *required(handle, "the block"); }

// The caller names no kind. "Host" makes the transfer find out, and assume the worst.
cistern::untyped::region anywhere(const void* start, std::size_t bytes) {
  return {const_cast<void*>(start), bytes, cistern::kind::host};
}

cistern::event start_copy(cistern_queue queue, const void* from, void* to, std::size_t bytes,
                          cistern::untyped::completion done) {
  return cistern::untyped::copy(queue_of(queue),
                                cistern::untyped::piece{anywhere(from, bytes), anywhere(to, bytes)},
                                {}, done);
}

}  // namespace

cistern_status cistern_allocate(cistern_queue queue, cistern_kind kind, size_t bytes,
                                void** pointer) {
  return guarded([&] {
    void*& block = result(pointer, "the place for the pointer");
    block = cistern::untyped::allocate(queue_of(queue), bytes, kind_of(kind), from_c);
  });
}

cistern_status cistern_allocate_with(cistern_queue queue, cistern_kind kind, size_t bytes,
                                     const cistern_allocation_options* options, void** pointer) {
  return guarded([&] {
    void*& block = result(pointer, "the place for the pointer");
    const auto [alignment, ready, label] = *required(options, "the pointer to the options");
    if (static_cast<unsigned>(ready) > CISTERN_READY_IDLE)
      reject("the readiness", " is not a cistern_readiness");
    block = cistern::untyped::allocate(queue_of(queue), bytes, kind_of(kind),
                                       {.alignment = alignment != 0 ? alignment : from_c.alignment,
                                        .ready = static_cast<cistern::readiness>(ready),
                                        .label = label != nullptr ? label : "",
                                        .place = {}});
  });
}

cistern_status cistern_allocate_at(cistern_queue queue, cistern_kind kind, size_t bytes,
                                   const cistern_allocation_options* options, const char* file,
                                   unsigned line, void** pointer) {
  return guarded([&] {
    static auto* const files = new cistern::detail::guarded<std::set<std::string>>;
    void*& block = result(pointer, "the place for the pointer");
    const auto [alignment, ready, label] =
        options != nullptr ? *options : cistern_allocation_options{};
    if (static_cast<unsigned>(ready) > CISTERN_READY_IDLE)
      reject("the readiness", " is not a cistern_readiness");
    cistern::source_line place;
    if (file != nullptr)
      place = {files->with([&](auto& all) { return all.emplace(file).first->c_str(); }), line};
    block = cistern::untyped::allocate(queue_of(queue), bytes, kind_of(kind),
                                       {.alignment = alignment != 0 ? alignment : from_c.alignment,
                                        .ready = static_cast<cistern::readiness>(ready),
                                        .label = label != nullptr ? label : "",
                                        .place = place});
  });
}

int cistern_wants_call_sites(void) {
  bool wanted = false;
  guarded([&] {
    auto& process = cistern::detail::process::get();
    wanted = process.checking_pools != 0 || cistern::core::options::check.read() ||
             process.recording.with([](auto& r) {
               return r.has_read_environment ? r.is_on
                                             : !cistern::core::options::record.read().empty();
             });
  });
  return wanted ? 1 : 0;
}

cistern_status cistern_deallocate(cistern_queue queue, void* pointer) {
  return guarded([&] { cistern::deallocate(queue_of(queue), pointer); });
}

cistern_status cistern_reallocate(cistern_queue queue, void** pointer, size_t bytes) {
  return guarded([&] {
    void*& block = *required(pointer, "the place of the pointer");
    block = cistern::untyped::reallocate(queue_of(queue), block, bytes, SIZE_MAX, from_c);
  });
}

cistern_status cistern_used_on(cistern_queue queue, const void* pointer) {
  return guarded([&] { cistern::used_on(queue_of(queue), pointer); });
}

cistern_status cistern_adopt_usm(cistern_queue queue, void* pointer) {
  return guarded([&] { cistern::adopt_usm(queue_of(queue), pointer); });
}

cistern_status cistern_release_usm(cistern_queue queue, void** pointer) {
  return guarded([&] {
    void*& block = *required(pointer, "the place of the pointer");
    block = cistern::release_usm(queue_of(queue), block);
  });
}

cistern_status cistern_get_statistics(cistern_queue queue, cistern_kind kind,
                                      cistern_statistics* statistics) {
  return guarded([&] {
    cistern_statistics& into = result(statistics, "the place for the statistics");
    const cistern::statistics s = cistern::default_pool(queue_of(queue), kind_of(kind)).stats();
    into = {s.live_bytes,         s.live_blocks,     s.reserved_bytes,      s.pending_bytes,
            s.largest_free_bytes, s.peak_live_bytes, s.peak_reserved_bytes, s.allocations,
            s.driver_allocations, s.driver_frees,    s.queue_calls,         {}};
  });
}

cistern_status cistern_trim(cistern_queue queue, cistern_kind kind, size_t keep) {
  return guarded([&] { cistern::default_pool(queue_of(queue), kind_of(kind)).trim(keep); });
}

cistern_status cistern_block_allocate(cistern_queue queue, cistern_kind kind, size_t bytes,
                                      cistern_block* block) {
  return guarded([&] {
    cistern_block& handle = result(block, "the place for the block");
    auto fresh = std::make_unique<cistern_block_s>(cistern_block_s{nullptr, bytes, kind, true});
    fresh->data = cistern::untyped::allocate(queue_of(queue), bytes, kind_of(kind), from_c);
    handle = fresh.release();
  });
}

cistern_status cistern_block_wrap(void* pointer, cistern_kind kind, size_t bytes,
                                  cistern_block* block) {
  return guarded([&] {
    cistern_block& handle = result(block, "the place for the block");
    kind_of(kind);
    if (bytes != 0) required(pointer, "the memory to wrap");
    handle =
        std::make_unique<cistern_block_s>(cistern_block_s{pointer, bytes, kind, false}).release();
  });
}

cistern_status cistern_block_release(cistern_queue queue, cistern_block block) {
  return guarded([&] {
    cistern::deallocate(queue_of(queue), block_of(block).owned ? block->data : nullptr);
    std::default_delete<cistern_block_s>{}(block);
  });
}

cistern_status cistern_block_resize(cistern_queue queue, cistern_block block, size_t bytes) {
  return guarded([&] {
    cistern_block_s& b = block_of(block);
    if (!b.owned) reject("the block", " is only wrapped, so it cannot be resized");
    b.data = b.data == nullptr
                 ? cistern::untyped::allocate(queue_of(queue), bytes, kind_of(b.kind), from_c)
                 : cistern::untyped::reallocate(queue_of(queue), b.data, bytes, SIZE_MAX, from_c);
    b.bytes = bytes;
  });
}

cistern_status cistern_block_data(cistern_block block, void** pointer) {
  return guarded([&] { *required(pointer, "the place for the pointer") = block_of(block).data; });
}

cistern_status cistern_block_size(cistern_block block, size_t* bytes) {
  return guarded([&] { *required(bytes, "the place for the size") = block_of(block).bytes; });
}

cistern_status cistern_block_kind(cistern_block block, cistern_kind* kind) {
  return guarded([&] { *required(kind, "the place for the kind") = block_of(block).kind; });
}

cistern_status cistern_copy(cistern_queue queue, const void* from, void* to, size_t bytes) {
  return guarded([&] { start_copy(queue, from, to, bytes, cistern::untyped::completion::all); });
}

cistern_status cistern_copy_async(cistern_queue queue, const void* from, void* to, size_t bytes) {
  return guarded([&] { start_copy(queue, from, to, bytes, cistern::untyped::completion::later); });
}

cistern_status cistern_fill(cistern_queue queue, void* to, size_t count, const void* value,
                            size_t value_size) {
  return guarded([&] {
    if (value_size == 0) reject("the value's size", " is 0");
    if (count > SIZE_MAX / value_size)
      throw cistern::out_of_range{
          "the size overflows: the count times the value's size is too large"};
    cistern::untyped::fill(
        queue_of(queue), anywhere(to, count * value_size),
        {static_cast<const std::byte*>(required(value, "the value")), value_size}, {});
  });
}
