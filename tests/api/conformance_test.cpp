// What every pool must do, whatever its kind, backing and adaptors. CTest runs it with and without
// the recorder.
#include <fstream>

#include "support/device.hpp"

namespace cistern {
namespace {

struct pool_setup {
  kind memory;
  backing from;
  bool caching;
  bool check;
};

std::vector<pool_setup> every_setup() {
  std::vector<pool_setup> all;
  for (const bool check : {false, true}) {
    all.push_back({kind::device, backing::virtual_memory, true, check});
    for (const kind memory : {kind::device, kind::pinned, kind::shared, kind::host}) {
      for (const bool caching : {true, false})
        all.push_back({memory, backing::slabs, caching, check});
    }
  }
  return all;
}

class Conformance : public testing::TestWithParam<pool_setup> {
protected:
  void SetUp() override {
    const auto [memory, from, caching, check] = GetParam();
    if (from == backing::virtual_memory && !device{}.info().virtual_memory)
      GTEST_SKIP() << "no virtual memory";
    blocks.emplace(
        q, memory,
        pool_options{.budget = 32 * MiB, .backing = from, .caching = caching, .check = check});
    ASSERT_EQ(blocks->backing(), from);
  }

  // Transfers find out the kind.
  static view<int, kind::host> ints(int* start, std::size_t count) { return {start, count}; }

  const queue q{device{}};
  std::optional<pool> blocks;
};

INSTANTIATE_TEST_SUITE_P(, Conformance, testing::ValuesIn(every_setup()), [](const auto& p) {
  return std::string{to_string(p.param.memory)} +
         (p.param.from == backing::slabs ? "" : "_virtual") + (p.param.caching ? "" : "_uncached") +
         (p.param.check ? "_checked" : "");
});

TEST_P(Conformance, BlocksAreAlignedDisjointFoundAndCounted) {
  std::vector<std::pair<int*, std::size_t>> live;
  std::size_t bytes = 0;
  for (std::size_t count = 1; count < MiB; count = count * 7 + 1) {
    const std::size_t alignment = std::size_t{256} << live.size();
    int* const block = blocks->allocate<int>(q, count, {.alignment = alignment});
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % alignment, 0U);
    const auto found = lookup(block + count - 1);
    EXPECT_TRUE(found && found->start == block && found->bytes == 4 * count &&
                found->memory == GetParam().memory);
    fill(q, ints(block, count), static_cast<int>(count));
    live.emplace_back(block, count);
    bytes += 4 * count;
  }
  EXPECT_TRUE(blocks->stats().live_bytes == bytes && blocks->stats().live_blocks == live.size());
  for (const auto& [block, count] : live) {
    std::vector<int> back(count);
    copy(q, ints(block, count), back);
    EXPECT_EQ(back, std::vector<int>(count, static_cast<int>(count)));
    deallocate(q, block);
    EXPECT_FALSE(lookup(block));
  }
  blocks->trim();
  EXPECT_TRUE(blocks->stats().live_bytes == 0 && blocks->stats().reserved_bytes == 0);
}

TEST_P(Conformance, ReallocationKeepsTheContents) {
  int* block = blocks->allocate<int>(q, 1000);
  copy(q, counting(1000), ints(block, 1000));
  for (const std::size_t count : {2000U, 3'000'000U, 500U}) {
    block = reallocate(q, block, count);
    std::vector<int> back(500);
    copy(q, ints(block, 500), back);
    EXPECT_TRUE(back == counting(500) && blocks->owns(block));
  }
  deallocate(q, block);
}

TEST_P(Conformance, ABlockInUseReachesAnotherQueueOnlyAfterItsWork) {
  if (GetParam().memory == kind::host) GTEST_SKIP() << "no kernel can touch host memory";
  const queue other{device{}};
  constexpr std::size_t count = 5 * MiB;
  int* const old = blocks->allocate<int>(q, count);
  const stall held{q, 50ms};
  write(q, old, count, 1);
  deallocate(q, old);
  int* const fresh = blocks->allocate<int>(other, count);
  write(other, fresh, count, 2);
  other.wait();
  q.wait();
  EXPECT_EQ(read(fresh + count / 2), 2);
  deallocate(other, fresh);
}

TEST_P(Conformance, RunningOutNamesTheHoldersAndChangesNothing) {
  char* const held = blocks->allocate<char>(q, 20 * MiB, {.label = "weights"});
  expect_error<out_of_memory>([&] { return blocks->allocate<char>(q, 20 * MiB); },
                              {"budget 32 MiB", "20", "'weights'"});
  EXPECT_EQ(blocks->stats().live_blocks, 1U);
  deallocate(q, held);
  deallocate(q, blocks->allocate<char>(q, 30 * MiB));
}

TEST_P(Conformance, ABadFreeIsRefusedAndChangesNothing) {
  char* const block = blocks->allocate<char>(q, KiB);
  testing::internal::CaptureStderr();
  EXPECT_THROW(deallocate(q, block + 256), invalid_pointer);
  EXPECT_EQ(blocks->stats().live_blocks, 1U);
  deallocate(q, block);
  EXPECT_THROW(deallocate(q, block), invalid_pointer);
  testing::internal::GetCapturedStderr();
  EXPECT_EQ(check_memory().size(), GetParam().check ? 2U : 0U);
}

}  // namespace
}  // namespace cistern
