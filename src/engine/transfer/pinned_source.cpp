#include "engine/transfer/pinned_source.hpp"

#include <sys/mman.h>

#include "engine/transfer/fresh_pages.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::engine {

// A driver refuses what the host has no room for. Linux would promise it, and kill the process.
core::address pinned_source::allocate(std::size_t bytes, std::size_t alignment) {
  const bool by_pinning = context_.owner().facts().kernels_reach_pinned_ranges &&
                          bytes >= core::huge_page && bytes < core::available_host_memory();
  const core::address start = by_pinning ? pin_huge_pages(bytes) : 0;
  return start != 0 ? start : driver_.allocate(bytes, alignment);
}

core::address pinned_source::pin_huge_pages(std::size_t bytes) {
  const std::size_t room = bytes + core::huge_page;
  void* const all = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED) return 0;
  const std::shared_ptr<void> mapping{all, [room](void* first) { munmap(first, room); }};
  // After a fork, a write would otherwise move this process to a page that the device never sees.
  if (madvise(all, room, MADV_DONTFORK) != 0) return 0;

  const core::address start = core::round_up(core::address_of(all), core::huge_page);
  core::thread_pool helpers;
  core::populate({static_cast<std::byte*>(core::pointer_to(start)), bytes}, helpers,
                 transfer_settings().threads);
  if (!context_.pin({start, bytes})) return 0;
  mappings_.with([&](auto& known) { known.emplace(start, mapping); });
  return start;
}

void pinned_source::release(core::range slab) {
  const auto mapping = mappings_.with([&](auto& known) { return known.extract(slab.start); });
  if (mapping.empty()) return driver_.release(slab);
  // Some pools rely on the driver's free to wait for kernels, which unpinning does not promise.
  const core::range token{driver_.allocate(core::granule, core::granule), core::granule};
  if (token.start != 0) driver_.release(token);
  context_.unpin(slab.start);
}

}  // namespace cistern::engine
