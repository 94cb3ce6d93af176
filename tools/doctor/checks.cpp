#include "doctor/checks.hpp"

#include <array>
#include <numeric>

#include "rig/array.hpp"
#include "rig/delay.hpp"

namespace cistern::cli {
namespace {

using word = std::uint32_t;

void require_that(bool holds, const std::string& failure) {
  if (!holds) throw operation_failed{failure};
}

// Leaves an odd number in the word, some milliseconds from now.
void write_late(const queue& q, word* at) {
  const auto kernel = delay(*q->home->device.default_queue(), std::chrono::milliseconds{10}, at);
  rig::of(*q).launch(*q, kernel);
}

// The budget holds one block, so the second queue must get the memory that the first still uses.
void hand_over(const queue& first, const queue& second, const char* which) {
  const auto tight =
      make_pool(first->home->device,
                {.budget = 2 * MiB, .backing = backing::slabs, .caching = true, .check = false});
  for (int round = 0; round < 5; ++round) {
    write_late(first, array<word>{first, *tight, 2 * MiB / sizeof(word)}.data());
    const array<word> fresh{second, *tight, 2 * MiB / sizeof(word)};
    fresh.fill(2)->wait();
    first->synchronize();
    require_that(fresh.get(0) == 2,
                 fmt::format("a block was reused on {} while a kernel still wrote it", which));
  }
}

check_result check_ordering(device_state& on) {
  const queue q = make_queue(on);
  const queue other = make_queue(on);
  const queue unordered = rig::of(on).out_of_order_queue(on);
  hand_over(q, q, "the same queue");
  hand_over(q, other, "another queue");
  if (unordered) {
    hand_over(unordered, unordered, "an out-of-order queue");
    hand_over(unordered, q, "another queue than an out-of-order one");
  }

  const queue third = make_queue(on);
  const array<word> written{q, 1};
  written.fill(0);
  write_late(q, written.data());
  other->follow(*q);
  third->follow(*other);
  word seen = 0;
  rig::of(on).copy(*third, &seen, written.data(), sizeof seen, true);
  require_that(seen != 0, "a wait on a queue that itself only waits was dropped");
  return {true, fmt::format("reuse on one queue{}; a chain of waits",
                            unordered ? ", across queues and out of order" : " and across queues")};
}

// Every other block is freed, so that the next fits the budget only by joining the holes.
check_result check_virtual_memory(device_state& on) {
  if (!on.info.virtual_memory) return {false, "the device has none"};
  const queue q = make_queue(on);
  const auto pages = make_pool(
      on,
      {.budget = 128 * MiB, .backing = backing::virtual_memory, .caching = true, .check = false});
  constexpr std::size_t count = 16 * MiB / sizeof(word);
  std::map<word, array<word>> blocks;  // by what they hold
  const auto add = [&](word value, std::size_t size) {
    blocks.try_emplace(value, q, *pages, size).first->second.fill(value);
  };
  for (word i = 0; i < 7; ++i) add(0x01020300 + i, count);
  std::erase_if(blocks, [](const auto& block) { return block.first % 2 != 0; });
  add(0x01020301, 3 * count);
  for (const auto& [value, block] : blocks) {
    require_that(block.to_vector() == std::vector<word>(block.size(), value),
                 "a block lost its contents when pages were joined");
  }
  blocks.clear();
  pages->trim(0);
  require_that(pages->stats().reserved_bytes == 0, "pages were not given back");
  return {true, "growing, joining holes and unmapping"};
}

// Past 4 GiB where there is room, since that is where 32-bit offsets wrap.
check_result check_large_allocation(device_state& on) {
  const queue q = make_queue(on);
  const std::size_t room =
      std::min(on.free_bytes().value_or(on.info.memory_bytes), on.memory.budget_bytes()) / 2;
  const std::size_t bytes = core::round_down(
      std::min({room, 4 * GiB + 256 * MiB, q->home->api.source(kind::device).largest_block()}),
      2 * MiB);
  if (bytes < 16 * MiB) return {false, "too little memory is free"};

  const auto own = make_pool(on, {.check = false});
  const array<word> large{q, *own, bytes / sizeof(word)};
  constexpr word number = 0x01020304;
  rig::of(on).launch(*q, kernels::stamp{large.data(), bytes, number, nullptr, 2 * MiB / 4});
  require_that(large.get(0) == number && large.get(large.size() - 1) == number,
               "a kernel and a copy disagree on where a word lies");
  require_that(
      own->allocate(*q, 2 * on.info.memory_bytes + 64 * GiB, {}, engine::effort::best) == nullptr,
      "more than the device has was granted");
  return {true, fmt::format("{} in one block; more than the device has is refused",
                            core::format_size(bytes))};
}

check_result check_copies(device_state& on) {
  const queue q = make_queue(on);
  std::vector<word> source(10 * MiB);
  std::iota(source.begin(), source.end(), 1U);
  for (const std::size_t count :
       {std::size_t{1}, KiB + 1, 64 * KiB + 3, 256 * KiB, 3 * MiB + 5, source.size() - 1}) {
    const array<word> first{q, count};
    const array<word> second{q, count};
    copy(*q, part_of(source, count, 1), first);
    copy(*q, first, second);
    require_that(std::ranges::equal(second.to_vector(), std::span{source}.subspan(1, count)),
                 fmt::format("a copy of {} came back changed", core::format_size(4 * count)));
  }

  constexpr extent box{67, 50, 3};
  constexpr layout spread{.offset = 1, .row_pitch = 100, .slice_pitch = 6000};
  const array<word> packed{q, box.x * box.y * box.z};
  engine::copy_box(*q, {part_of(source, source.size()), spread, packed, {}, box, sizeof(word)},
                   nullptr, engine::completion::all);
  std::vector<word> rows(2 * box.x);
  const std::array<engine::piece, 2> pieces{
      {{part_of(packed, box.x), part_of(rows, box.x)},
       {part_of(packed, box.x, packed.size() - box.x), part_of(rows, box.x, box.x)}}};
  engine::copy_in_background(*q, pieces, nullptr).get();
  require_that(rows.front() == source[1] && rows.back() == source[2 * 6000 + 49 * 100 + box.x],
               "a box or a batch came back changed");
  return {true, "4 B to 40 MiB in each direction, a box, and a batch in the background"};
}

check_result check_fills(device_state& on) {
  const queue q = make_queue(on);
  constexpr std::size_t count = 100'003;
  for (const std::size_t size : {3U, 8U, 12U, 37U, 100U}) {
    std::vector<std::uint8_t> expected(count * size);
    for (std::size_t i = size; i < expected.size() - size; ++i)
      expected[i] = static_cast<std::uint8_t>(1 + i % size);
    const array<std::uint8_t> values{q, expected.size()};
    values.fill(0);
    engine::fill(*q, part_of(values, (count - 2) * size, size),
                 std::as_bytes(std::span{expected}.subspan(size, size)), nullptr);
    require_that(values.to_vector() == expected,
                 fmt::format("a fill of {}-byte values is wrong", size));
  }
  return {true, "values of 3 to 100 bytes, unaligned"};
}

}  // namespace

std::span<const device_check> device_checks() {
  static constexpr std::array<device_check, 6> all{{{"ordering", check_ordering},
                                                    {"virtual memory", check_virtual_memory},
                                                    {"large allocation", check_large_allocation},
                                                    {"copy", check_copies},
                                                    {"fill", check_fills},
                                                    {"peer copy", check_peer_copies}}};
  return all;
}

}  // namespace cistern::cli
