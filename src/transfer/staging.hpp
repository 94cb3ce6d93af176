// Moves pageable memory through pinned slots on several threads. No SYCL here.
#pragma once

#include <cstddef>
#include <span>

#include "transfer/crew.hpp"

namespace cistern::core {

// One thread's way to the device. Each of its two slots has at most one copy in flight.
class link {
public:
  virtual ~link() = default;
  virtual void start(std::size_t slot, void* to, const void* from, std::size_t bytes) = 0;

  // Returns at once if the slot has nothing in flight.
  virtual void finish(std::size_t slot) = 0;
};

enum class direction : bool { upload, download };

struct staged_copy {
  direction way;
  std::byte* to;
  const std::byte* from;
  std::size_t bytes;
};

// Returns, or throws the first failure, only when no copy is in flight. `pinned` is shared out
// among the links.
void stage(const staged_copy& copy, crew& threads, std::span<link* const> links,
           std::span<std::byte> pinned);

// The largest slot that is worth its memory.
inline constexpr std::size_t largest_slot = std::size_t{2} << 20U;

}  // namespace cistern::core
