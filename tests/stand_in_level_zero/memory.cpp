// Contexts, and allocations of each kind.
//
// Like the real driver, it keeps one table of allocations for all contexts (context.cpp).
#include <unistd.h>

#include <cstring>

#include "stand_in_level_zero/model.hpp"

namespace stand_in {
namespace {

simulated::host_visible_memory& host_memory() {
  static auto* const only = new simulated::host_visible_memory{core::unlimited};
  return *only;
}

void require_size_within_limit(std::size_t bytes, const void* extensions) {
  const bool is_relaxed =
      find_extension(extensions, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC) != nullptr;
  const rules::card& model = driver().model;
  require(bytes != 0 && bytes <= (is_relaxed ? model.memory : model.reported_largest),
          ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
}

void* allocate_on_host(ze_memory_type_t type, device* owner, std::size_t bytes) {
  const core::address start = host_memory().allocate(bytes, rules::alignment);
  require(start != 0, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  driver().allocations[start] = {bytes, type, owner, start};
  return pointer_to(start);
}

void make_resident(const device& on, const void* pointer) {
  auto* const found = allocation_around(pointer);
  require(found != nullptr);
  allocation& a = found->second;
  if (a.type != ZE_MEMORY_TYPE_DEVICE || a.owner->card == on.card) return;
  if (driver().model.mirrors_in_host_memory && !std::exchange(a.is_mirrored, true))
    stand_in_level_zero.mirrored_bytes += a.size;
}

// It keeps no cache, so where the real one would let another allocation be overwritten, it faults.
void free_memory(const void* pointer, bool is_blocking) {
  require(driver().allocations.contains(address_of(pointer)));
  if (is_blocking || driver().release < rules::frees_without_waiting) driver().commands.run_all();
  release(address_of(pointer));
}

}  // namespace

std::pair<const core::address, allocation>* allocation_around(const void* pointer) {
  const auto above = driver().allocations.upper_bound(address_of(pointer));
  if (above == driver().allocations.begin()) return nullptr;
  auto& below = *std::prev(above);
  return address_of(pointer) - below.first < below.second.size ? &below : nullptr;
}

core::address allocate_on(device& owner, std::size_t bytes) {
  const core::address start = owner.memory.allocate(bytes, rules::alignment);
  require(start != 0, ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
  driver().allocations[start] = {bytes, ZE_MEMORY_TYPE_DEVICE, &owner, start};
  count_paging();
  return start;
}

void release(core::address start) {
  const allocation gone = driver().allocations.extract(start).mapped();
  if (gone.exported_file >= 0) close(gone.exported_file);
  if (gone.is_mirrored) stand_in_level_zero.mirrored_bytes -= gone.size;
  if (gone.type != ZE_MEMORY_TYPE_DEVICE) return host_memory().release({start, gone.size});
  gone.owner->memory.release({start, gone.size});
  count_paging();
}

std::span<std::byte> bytes_at(const void* pointer, std::size_t most) {
  const auto* const found = allocation_around(pointer);
  if (found != nullptr && found->second.type == ZE_MEMORY_TYPE_DEVICE) {
    const auto& [start, a] = *found;
    return a.owner->memory.bytes_at(pointer_to(a.bytes + (address_of(pointer) - start)), most);
  }
  if (address_of(pointer) >> 63U != 0) throw std::logic_error{"touched memory that is not mapped"};
  return {static_cast<std::byte*>(const_cast<void*>(pointer)), most};
}

void move(core::byte_copy what) {
  const auto card_of = [](const void* end) -> std::optional<unsigned> {
    const auto* const found = allocation_around(end);
    if (found == nullptr || found->second.type != ZE_MEMORY_TYPE_DEVICE) return std::nullopt;
    return found->second.owner->card;
  };
  const auto reader = card_of(what.from);
  const auto writer = card_of(what.to);
  const bool corrupts = driver().model.corrupts_peer_copies && reader && writer && reader != writer;
  while (what.bytes != 0) {
    const auto from = bytes_at(what.from, what.bytes);
    const auto to = bytes_at(what.to, from.size());
    std::memcpy(to.data(), from.data(), to.size());
    if (corrupts) to.back() = ~to.back();
    what = {what.to + to.size(), what.from + to.size(), what.bytes - to.size()};
  }
}

}  // namespace stand_in

using namespace stand_in;

STAND_IN_TABLE(zeGetContextProcAddrTable, ze_context_dditable_t) {
  define(table->pfnCreate, [](auto, auto, auto* made) { make_handle(made); });
  define(table->pfnDestroy, do_nothing);
  define(table->pfnMakeMemoryResident,
         [](auto, device* on, void* pointer, auto) { make_resident(*on, pointer); });
}

STAND_IN_TABLE(zeGetMemProcAddrTable, ze_mem_dditable_t) {
  define(table->pfnAllocDevice,
         [](auto, auto* options, std::size_t bytes, auto, device* on, void** made) {
           require_size_within_limit(bytes, options->pNext);
           *made = pointer_to(allocate_on(*on, bytes));
         });
  define(table->pfnAllocShared,
         [](auto, auto* options, auto, std::size_t bytes, auto, device* on, void** made) {
           require_size_within_limit(bytes, options->pNext);
           *made = allocate_on_host(ZE_MEMORY_TYPE_SHARED, on, bytes);
         });
  define(table->pfnAllocHost, [](auto, auto* options, std::size_t bytes, auto, void** made) {
    require_size_within_limit(bytes, options->pNext);
    *made = allocate_on_host(ZE_MEMORY_TYPE_HOST, nullptr, bytes);
    auto& largest = stand_in_level_zero.largest_pinned_allocation;
    largest = std::max(largest.load(), bytes);
  });
  define(table->pfnFree, [](auto, void* pointer) { free_memory(pointer, false); });
  define(table->pfnFreeExt, [](auto, auto* options, void* pointer) {
    free_memory(pointer,
                options->freePolicy == ZE_DRIVER_MEMORY_FREE_POLICY_EXT_FLAG_BLOCKING_FREE);
  });
  define(table->pfnGetAllocProperties, [](auto, const void* pointer, auto* p, device** owner) {
    const auto* const found = allocation_around(pointer);
    p->type = found != nullptr ? found->second.type : ZE_MEMORY_TYPE_UNKNOWN;
    p->pageSize = rules::small_page;
    if (owner != nullptr) *owner = found != nullptr ? found->second.owner : nullptr;
  });
  define(table->pfnGetAddressRange, [](auto, const void* pointer, void** start, auto* size) {
    const auto* const found = allocation_around(pointer);
    require(found != nullptr);
    if (start != nullptr) *start = pointer_to(found->first);
    if (size != nullptr) *size = found->second.size;
  });
  define_sharing(table);
}
