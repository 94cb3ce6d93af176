#pragma once

#include <algorithm>
#include <cstring>
#include <numeric>
#include <span>

#include "base/size.hpp"
#include "bench/bench.hpp"

namespace cistern::cli {

using core::format_size;
using core::GiB;
using core::KiB;
using core::MiB;

// Memory of each sort that a copy can touch, filled with words that differ.
struct arrays {
  arrays(const device& on, std::size_t bytes)
      : q{on},
        original(bytes / 8),
        pageable(bytes / 8),
        pinned{q, bytes / 8},
        first{q, bytes / 8},
        second{q, bytes / 8} {
    std::iota(original.begin(), original.end(), std::uint64_t{1} << 40U);
    std::ranges::copy(original, pinned.begin());
  }

  void bare_copy(void* to, const void* from, std::size_t bytes) const {
    q.sycl_queue().memcpy(to, from, bytes).wait();
  }

  // Up and down through Cistern, into memory that was cleared.
  void verify_round_trip(std::size_t count) {
    q.sycl_queue().memset(first.data(), 0, 8 * count).wait();
    std::fill_n(pageable.begin(), count, 0);
    copy(q, std::span{original}.first(count), first.view(0, count));
    copy(q, first.view(0, count), second.view(0, count));
    copy(q, second.view(0, count), std::span{pageable}.first(count));
    require_right_data(std::memcmp(pageable.data(), original.data(), 8 * count) == 0,
                       "a copy of " + format_size(8 * count));
  }

  // Cistern's copy and the bare one, of the first `count` words.
  template <class From, class To>
  std::vector<std::function<void()>> both_ways(From& from, To& to, std::size_t count) {
    const auto ours = [&, count] {
      event done = copy(q, view_of(from).subview(0, count), view_of(to).subview(0, count));
      if (std::is_same_v<From, To>) done.wait();  // between device blocks, the call does not
    };
    return {ours, [&, count] { bare_copy(to.data(), from.data(), 8 * count); }};
  }

  queue q;
  std::vector<std::uint64_t> original;
  std::vector<std::uint64_t> pageable;
  buffer<std::uint64_t, kind::pinned> pinned;
  buffer<std::uint64_t> first;
  buffer<std::uint64_t> second;
};

}  // namespace cistern::cli
