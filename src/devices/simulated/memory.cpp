#include "devices/simulated/memory.hpp"

#include <sys/mman.h>

#include <cstdlib>

namespace cistern::simulated {
namespace {

using core::address;

// Device memory lies above all that the host can address, in one of so many parts of this size.
constexpr address part_size = address{1} << 50;
constexpr address parts = 1024;

address next_part(bool is_high) {
  static std::atomic<address> taken{0};
  return (parts * (is_high ? 14 : 1) + taken++ % parts) * part_size;
}

core::driver_profile starting_at(address first, core::driver_profile rules) {
  rules.first_address = first;
  return rules;
}

}  // namespace

device_memory::device_memory(const core::driver_profile& rules)
    : device_memory{rules, next_part(rules.has_high_addresses)} {}

device_memory::device_memory(core::driver_profile rules, address first)
    : simulated_memory{starting_at(first, std::move(rules))}, first_{first} {}

bool device_memory::contains(const void* pointer) const {
  return core::range{first_, part_size}.contains(core::address_of(pointer));
}

std::span<std::byte> device_memory::bytes_at(const void* pointer, std::size_t most) {
  if (!contains(pointer)) return {static_cast<std::byte*>(const_cast<void*>(pointer)), most};
  const core::range mapped = first_mapping_of(core::address_of(pointer));
  return contents_.with([&](auto& contents) {
    const auto& [start, bytes] = *std::prev(contents.upper_bound(mapped.start));
    return std::span{bytes.get() + (mapped.start - start), std::min(most, mapped.size)};
  });
}

// Only the pages that are touched cost anything.
void device_memory::provide(core::range memory) {
  void* const pages = mmap(nullptr, memory.size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc{};
  const std::shared_ptr<std::byte> bytes{static_cast<std::byte*>(pages),
                                         [=](std::byte*) { munmap(pages, memory.size); }};
  contents_.with([&](auto& contents) { contents[memory.start] = bytes; });
}

address device_memory::allocate(std::size_t bytes, std::size_t alignment) {
  const address start = simulated_memory::allocate(bytes, alignment);
  if (start != 0) provide({start, bytes});
  return start;
}

bool device_memory::map(core::range pages) {
  const bool is_mapped = simulated_memory::map(pages);
  if (is_mapped) provide(pages);
  return is_mapped;
}

void device_memory::release(core::range memory) {
  if (before_release) before_release();
  if (memory.size == 0) memory = first_mapping_of(memory.start);
  contents_.with([&](auto& contents) {
    simulated_memory::release(memory);
    contents.erase(memory.start);
  });
}

bool host_visible_memory::contains(const void* pointer) const {
  return slabs_.with([where = core::address_of(pointer)](auto& slabs) {
    const auto above = slabs.upper_bound(where);
    return above != slabs.begin() && where - std::prev(above)->first < std::prev(above)->second;
  });
}

address host_visible_memory::allocate(std::size_t bytes, std::size_t alignment) {
  return slabs_.with([&](auto& slabs) -> address {
    if (bytes > capacity_ - in_use_) return 0;
    void* const slab = std::aligned_alloc(alignment, core::round_up(bytes, alignment));
    if (slab != nullptr) in_use_ += slabs[core::address_of(slab)] = bytes;
    return core::address_of(slab);
  });
}

void host_visible_memory::release(core::range slab) {
  slabs_.with([&](auto& slabs) { in_use_ -= slabs.extract(slab.start).mapped(); });
  std::free(core::pointer_to(slab.start));
}

}  // namespace cistern::simulated
