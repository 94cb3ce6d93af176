// Virtual memory. A reservation belongs to no device, so it only points to a device's pages.
#include "stand_in_level_zero/model.hpp"

struct _ze_physical_mem_handle_t {  // NOLINT(bugprone-reserved-identifier)
  stand_in::device& owner;
  stand_in::core::range pages;  // in its owner's memory
};

namespace stand_in {
namespace {

// Only its addresses are used.
simulated::device_memory& address_space() {
  static auto* const only = new simulated::device_memory{rules::profile_of(driver().model)};
  return *only;
}

std::size_t page_for(std::size_t bytes) {
  return bytes < rules::large_page ? rules::small_page : rules::large_page;
}

void require_whole_pages(const void* start, std::size_t bytes) {
  require(bytes % page_for(bytes) == 0, ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
  require(address_of(start) % page_for(bytes) == 0, ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT);
}

void map(const void* start, std::size_t bytes, const _ze_physical_mem_handle_t& memory) {
  require_whole_pages(start, bytes);
  require(address_space().contains(start) && allocation_around(start) == nullptr &&
          bytes == memory.pages.size);
  const bool is_second = std::ranges::any_of(
      driver().allocations, [&](const auto& a) { return a.second.bytes == memory.pages.start; });
  require(!is_second || driver().release < rules::refuses_second_mappings);
  if (is_second) return;  // it seems to work, and the first command there faults
  driver().allocations[address_of(start)] = {bytes, ZE_MEMORY_TYPE_DEVICE, &memory.owner,
                                             memory.pages.start};
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

STAND_IN_TABLE(zeGetPhysicalMemProcAddrTable, ze_physical_mem_dditable_t) {
  define(table->pfnCreate, [](auto, device* on, auto* options, ze_physical_mem_handle_t* made) {
    require_whole_pages(nullptr, options->size);
    const core::range pages{on->memory.reserve(core::round_up(options->size, rules::large_page)),
                            options->size};
    require(on->memory.map(pages), ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    *made = new _ze_physical_mem_handle_t{*on, pages};
    count_paging();
  });
  define(table->pfnDestroy, [](auto, ze_physical_mem_handle_t memory) {
    memory->owner.memory.unmap(memory->pages);
    delete memory;
    count_paging();
  });
}

STAND_IN_TABLE(zeGetVirtualMemProcAddrTable, ze_virtual_mem_dditable_t) {
  define(table->pfnQueryPageSize,
         [](auto, auto, std::size_t bytes, std::size_t* page) { *page = page_for(bytes); });
  define(table->pfnReserve, [](auto, auto, std::size_t bytes, void** start) {
    require_whole_pages(nullptr, bytes);
    *start = pointer_to(address_space().reserve(core::round_up(bytes, rules::large_page)));
  });
  define(table->pfnFree, [](auto, const void* start, std::size_t bytes) {
    const auto& all = driver().allocations;
    require(all.lower_bound(address_of(start)) == all.lower_bound(address_of(start) + bytes));
  });
  define(table->pfnMap,
         [](auto, const void* start, std::size_t bytes, auto* memory, auto offset, auto access) {
           require(offset == 0 && access == ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE);
           map(start, bytes, *memory);
         });
  // It waits for nothing.
  define(table->pfnUnmap, [](auto, const void* start, std::size_t bytes) {
    require(driver().allocations.at(address_of(start)).size == bytes);
    driver().allocations.erase(address_of(start));
  });
}
