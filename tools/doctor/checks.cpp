#include "doctor/checks.hpp"

#include <cistern/cistern.hpp>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::cli {
namespace {

using core::GiB;
using core::KiB;
using core::MiB;

void require_that(bool holds, const std::string& failure) {
  if (!holds) throw operation_failed{failure};
}

// Counts down in the word itself, which takes some milliseconds, and then leaves 1 there.
void write_late(const queue& q, int* word) {
  const int rounds = q.get_device().info().type == "gpu" ? 50'000 : 10'000'000;
  q.sycl_queue().single_task([=] {
    volatile int& left = *word;
    for (left = -rounds; left < 0;) left = left + 1;
    left = 1;
  });
}

// The budget holds one block, so the second queue must get the memory that the first still uses.
void hand_over(const queue& first, const queue& second, const char* which) {
  const pool tight{first,
                   kind::device,
                   {.budget = 2 * MiB, .backing = backing::slabs, .caching = true, .check = false}};
  for (int round = 0; round < 5; ++round) {
    int* const old = tight.allocate<int>(first, 2 * MiB / sizeof(int));
    write_late(first, old);
    deallocate(first, old);
    buffer<int> fresh{{second, tight}, 2 * MiB / sizeof(int), 2};
    first.wait();
    require_that(fresh.get(0) == 2,
                 fmt::format("a block was reused on {} while a kernel still wrote it", which));
  }
}

check_result check_ordering(const device& on) {
  const queue q{on};
  const queue other{on};
  // Kept for good: some runtimes cannot drop such a queue soon after its work.
  static const auto* const unordered = new queue{sycl::queue{on.sycl_context(), on.sycl_device()}};
  hand_over(q, q, "the same queue");
  hand_over(q, other, "another queue");
  hand_over(*unordered, *unordered, "an out-of-order queue");
  hand_over(*unordered, q, "another queue than an out-of-order one");

  const queue third{on};
  buffer<int> word{q, 1, 0};
  write_late(q, word.data());
  other.wait_for(q);
  third.wait_for(other);
  int seen = 0;
  third.sycl_queue().memcpy(&seen, word.data(), sizeof seen).wait();
  require_that(seen == 1, "a wait on a queue that itself only waits was dropped");
  return {true, "reuse on one queue, across queues and out of order; a chain of waits"};
}

// Every other block is freed, so that the next fits the budget only by joining the holes.
check_result check_virtual_memory(const device& on) {
  if (!on.info().virtual_memory) return {false, "the device has none"};
  const queue q{on};
  const pool pages{
      q,
      kind::device,
      {.budget = 128 * MiB, .backing = backing::virtual_memory, .caching = true, .check = false}};
  std::vector<buffer<int>> blocks;
  constexpr std::size_t count = 16 * MiB / sizeof(int);
  blocks.reserve(7);
  for (int i = 0; i < 7; ++i) blocks.emplace_back(placement{q, pages}, count, 0x01020300 + i);
  for (std::size_t i = 1; i < blocks.size(); i += 2) blocks[i].reset();
  blocks[1] = buffer<int>{{q, pages}, 3 * count, 0x01020301};
  for (const int i : {0, 1, 2, 4, 6}) {
    const std::vector<int> values = blocks[static_cast<std::size_t>(i)].to_vector();
    require_that(std::ranges::all_of(values, [&](int v) { return v == 0x01020300 + i; }),
                 "a block lost its contents when pages were joined");
  }
  blocks.clear();
  pages.trim();
  require_that(pages.stats().reserved_bytes == 0, "pages were not given back");
  return {true, "growing, joining holes and unmapping"};
}

// Past 4 GiB where there is room, since that is where 32-bit offsets wrap.
check_result check_large_allocation(const device& on) {
  const queue q{on};
  const std::size_t room =
      std::min(on.free_bytes().value_or(on.info().memory_bytes), on.budget_bytes()) / 2;
  std::size_t bytes = std::min(room, 4 * GiB + 256 * MiB);
  if (on.info().backend == "level_zero" || on.info().backend == "opencl")
    bytes = std::min<std::size_t>(
        bytes, on.sycl_device().get_info<sycl::info::device::max_mem_alloc_size>());
  if (bytes < 16 * MiB) return {false, "too little memory is free"};

  const pool own{q, kind::device, {.check = false}};
  buffer<std::uint64_t> large{{q, own}, core::round_down(bytes, 2 * MiB) / 8};
  constexpr std::size_t step = 2 * MiB / 8;
  const std::size_t samples = large.size() / step;
  q.sycl_queue().parallel_for(sycl::range<1>{samples}, [words = large.data()](sycl::id<1> i) {
    words[(i[0] + 1) * step - 1] = i[0];
  });
  for (const std::size_t i : {std::size_t{0}, samples / 2, samples - 1})
    require_that(large.get((i + 1) * step - 1) == i,
                 "a kernel and a copy disagree on where a word lies");
  require_that(try_allocate<std::byte>(q, 2 * on.info().memory_bytes + 64 * GiB) == nullptr,
               "more than the device has was granted");
  return {true, fmt::format("{} in one block; more than the device has is refused",
                            core::format_size(8 * large.size()))};
}

check_result check_copies(const device& on) {
  const queue q{on};
  std::vector<std::uint32_t> source(10 * MiB);
  std::iota(source.begin(), source.end(), 1U);
  for (const std::size_t count :
       {std::size_t{1}, KiB + 1, 64 * KiB + 3, 256 * KiB, 3 * MiB + 5, source.size() - 1}) {
    const auto sent = std::span{source}.subspan(1, count);
    const buffer<std::uint32_t> first{q, sent};
    const buffer<std::uint32_t> second = first.clone();
    require_that(std::ranges::equal(second.to_vector(), sent),
                 fmt::format("a copy of {} came back changed", core::format_size(4 * count)));
  }

  constexpr extent box{67, 50, 3};
  constexpr layout spread{.offset = 1, .row_pitch = 100, .slice_pitch = 6000};
  buffer<std::uint32_t> packed{q, box.x * box.y * box.z};
  copy(q, source, spread, packed, {}, box);
  std::vector<std::uint32_t> rows(2 * box.x);
  batch pieces;
  pieces.add(packed.view(0, box.x), std::span{rows}.first(box.x));
  pieces.add(packed.view(packed.size() - box.x, box.x), std::span{rows}.last(box.x));
  copy_in_background(q, pieces).wait();
  require_that(rows.front() == source[1] && rows.back() == source[2 * 6000 + 49 * 100 + box.x],
               "a box or a batch came back changed");
  return {true, "4 B to 40 MiB in each direction, a box, and a batch in the background"};
}

template <std::size_t Size>
void check_fill_of(const queue& q) {
  using value = std::array<std::uint8_t, Size>;
  value pattern{};
  std::iota(pattern.begin(), pattern.end(), std::uint8_t{1});
  std::vector<value> expected(100'003, pattern);
  expected.front() = expected.back() = {};
  buffer<value> values{q, expected.size(), value{}};
  fill(q, values.view(1, values.size() - 2), pattern);
  require_that(values.to_vector() == expected,
               fmt::format("a fill of {}-byte values is wrong", Size));
}

check_result check_fills(const device& on) {
  const queue q{on};
  [&]<std::size_t... Size>(std::index_sequence<Size...>) {
    (check_fill_of<Size>(q), ...);
  }(std::index_sequence<3, 8, 12, 37, 100>{});
  return {true, "values of 3 to 100 bytes, unaligned"};
}

}  // namespace

std::span<const device_check> device_checks() {
  static constexpr std::array<device_check, 5> all{{{"ordering", check_ordering},
                                                    {"virtual memory", check_virtual_memory},
                                                    {"large allocation", check_large_allocation},
                                                    {"copy", check_copies},
                                                    {"fill", check_fills}}};
  return all;
}

}  // namespace cistern::cli
