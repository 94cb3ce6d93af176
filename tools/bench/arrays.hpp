#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>

#include "bench/bench.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::cli {

using core::format_size;

// Memory of each sort that a copy can touch, filled with words that differ.
struct arrays {
  arrays(device_state& on, std::size_t bytes)
      : q{make_queue(on)},
        original(bytes / 8),
        pageable(bytes / 8),
        pinned{q, bytes / 8, kind::pinned},
        first{q, bytes / 8},
        second{q, bytes / 8} {
    std::iota(original.begin(), original.end(), std::uint64_t{1} << 40U);
    std::ranges::copy(original, pinned.data());
    // As in a program that has been copying for a while.
    const transfer_options limits = engine::transfer_settings();
    q->home->staging.pays_off(2 * limits.pinned_bytes, limits);
  }

  // Up and down through Cistern, into memory that was cleared.
  void verify_round_trip(std::size_t count) {
    runtime.clear(*q, first.data(), 8 * count);
    std::fill_n(pageable.begin(), count, 0);
    copy(*q, part_of(original, count), part_of(first, count));
    copy(*q, part_of(first, count), part_of(second, count));
    copy(*q, part_of(second, count), part_of(pageable, count));
    require_right_data(std::memcmp(pageable.data(), original.data(), 8 * count) == 0,
                       "a copy of " + format_size(8 * count));
  }

  // Cistern's copy and the bare one, of the first `count` words.
  std::vector<std::function<void()>> both_ways(const auto& from, const auto& to,
                                               std::size_t count) {
    const engine::piece ends{part_of(from, count), part_of(to, count)};
    return {
        [this, ends] { engine::copy(*q, ends, nullptr, engine::completion::all); },
        [this, ends] { runtime.copy(*q, ends.to.start, ends.from.start, ends.to.bytes, true); }};
  }

  const queue q;
  const rig& runtime = rig::of(*q);
  std::vector<std::uint64_t> original;
  std::vector<std::uint64_t> pageable;
  const array<std::uint64_t> pinned;
  const array<std::uint64_t> first;
  const array<std::uint64_t> second;
};

}  // namespace cistern::cli
