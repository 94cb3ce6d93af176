#include "engine/transfer/fresh_pages.hpp"

#include <sys/mman.h>
#include <cistern/detail/fresh_vector.hpp>

#include "engine/transfer/settings.hpp"
#include "heap/block.hpp"

namespace cistern {

bool core::is_worth_populating(std::span<std::byte> memory) {
  if (memory.size() < 4 * huge_page) return false;
  const address middle = round_down(address_of(&memory[memory.size() / 2]), huge_page);
  unsigned char is_resident = 0;
  return mincore(pointer_to(middle), 1, &is_resident) == 0 && is_resident % 2 == 0;
}

// The ends, which share their huge pages with other memory, are left to fault later.
void core::populate(std::span<std::byte> fresh, thread_pool& helpers, std::size_t threads) {
  constexpr std::size_t smallest_page = 4 * KiB;
  const address first = round_up(address_of(fresh.data()), huge_page);
  const std::size_t count =
      saturating_sub(address_of(fresh.data()) + fresh.size(), first) / huge_page;
  madvise(pointer_to(first), count * huge_page, MADV_HUGEPAGE);
  helpers.share(std::min(threads, count / 2 + 1), count, [&](std::size_t n) {
    auto* const page = static_cast<std::byte*>(pointer_to(first + n * huge_page));
    for (std::size_t i = 0; i < huge_page; i += smallest_page) page[i] = std::byte{};
  });
}

void* detail::populate(void* start, std::size_t bytes) {
  const std::span memory{static_cast<std::byte*>(start), bytes};
  if (!core::is_worth_populating(memory)) return start;
  core::thread_pool helpers;
  core::populate(memory, helpers, engine::transfer_settings().threads);
  return start;
}

}  // namespace cistern
