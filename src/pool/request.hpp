#pragma once

#include "base/size.hpp"
#include "heap/block.hpp"

namespace cistern::core {

struct request {
  std::size_t bytes = 0;  // 1 to largest_request
  std::uint8_t alignment_log2 = 0;
  std::uint16_t tag = 0;  // see block

  [[nodiscard]] std::size_t size() const { return round_up(bytes, granule); }
  [[nodiscard]] std::size_t alignment() const { return std::size_t{1} << alignment_log2; }
  [[nodiscard]] bool is_overaligned() const { return alignment() > granule; }

  // Its first aligned place in `memory`, which may be too short for it.
  [[nodiscard]] range place_in(range memory) const {
    return {round_up(memory.start, alignment()), size()};
  }
  [[nodiscard]] bool fits(range memory) const { return place_in(memory).end() <= memory.end(); }

  // What must fit under a limit. Rounding up to a page is forgiven, but a larger alignment is not.
  [[nodiscard]] std::size_t least_room() const {
    return bytes + saturating_sub(alignment(), 2 * MiB);
  }

  // Any free block this large can serve the request.
  [[nodiscard]] std::size_t span() const { return size() + saturating_sub(alignment(), granule); }
};

}  // namespace cistern::core
