#pragma once

#include "pool/request.hpp"
#include "pool/tuning.hpp"

namespace cistern::core {

// Cuts blocks of unlike sizes from opposite ends of free memory. They seldom live equally long, and
// if they lay interleaved, those that last would pin every unit.
class two_ended_placement {
public:
  // A request that is much smaller than the one before moves to the back, and one that is much
  // larger to the front.
  [[nodiscard]] range place(request r, range memory) {
    const std::size_t size = r.size();
    if (size * tuning::unlike_ratio <= latest_size_) at_back_ = true;
    if (size >= latest_size_ * tuning::unlike_ratio) at_back_ = false;
    latest_size_ = size;
    return at_back_ && !r.is_overaligned() ? range{memory.end() - size, size} : r.place_in(memory);
  }

private:
  std::size_t latest_size_ = 0;
  bool at_back_ = false;
};

}  // namespace cistern::core
