// What every pool must do, whatever its kind, backing and options.
#include "device/fixture.hpp"

namespace cistern::cli {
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

class Pools : public on_device, public testing::WithParamInterface<pool_setup> {
protected:
  void SetUp() override {
    const auto [memory, from, caching, check] = GetParam();
    if (from == backing::virtual_memory && !on.info.virtual_memory)
      GTEST_SKIP() << "no virtual memory";
    blocks = make_pool(
        on, {.budget = 32 * MiB, .backing = from, .caching = caching, .check = check}, memory);
    ASSERT_EQ(blocks->is_virtual(), from == backing::virtual_memory);
  }

  word* allocate(std::size_t count, const allocation_options& options = {}) {
    return static_cast<word*>(engine::allocate(*blocks, *q, count * sizeof(word), options));
  }
  void deallocate(const void* block) { engine::deallocate(*q, block); }

  // Transfers find out the kind.
  std::vector<word> contents_of(word* block, std::size_t count) {
    std::vector<word> back(count);
    copy(*q, {block, count * sizeof(word)}, part_of(back, count));
    return back;
  }

  std::shared_ptr<engine::resource> blocks;
};

INSTANTIATE_TEST_SUITE_P(, Pools, testing::ValuesIn(every_setup()), [](const auto& p) {
  return std::string{to_string(p.param.memory)} +
         (p.param.from == backing::slabs ? "" : "_virtual") + (p.param.caching ? "" : "_uncached") +
         (p.param.check ? "_checked" : "");
});

TEST_P(Pools, BlocksAreAlignedDisjointFoundAndCounted) {
  std::vector<std::pair<word*, word>> live;
  std::size_t bytes = 0;
  for (word count = 1; count < MiB; count = count * 7 + 1) {
    const std::size_t alignment = std::size_t{256} << live.size();
    word* const block = allocate(count, {.alignment = alignment});
    EXPECT_EQ(core::address_of(block) % alignment, 0U);
    const auto found = engine::lookup(block + count - 1);
    EXPECT_TRUE(found && found->memory == (core::range{core::address_of(block), 4 * count}) &&
                found->pool == blocks);
    engine::fill(*q, {block, 4 * count}, std::as_bytes(std::span{&count, 1}), nullptr);
    live.emplace_back(block, count);
    bytes += 4 * count;
  }
  EXPECT_TRUE(blocks->stats().live_bytes == bytes && blocks->stats().live_blocks == live.size());
  for (const auto& [block, count] : live) {
    EXPECT_EQ(contents_of(block, count), std::vector<word>(count, count));
    deallocate(block);
    EXPECT_FALSE(engine::lookup(block));
  }
  blocks->trim(0);
  EXPECT_TRUE(blocks->stats().live_bytes == 0 && blocks->stats().reserved_bytes == 0);
}

TEST_P(Pools, ReallocationKeepsTheContents) {
  word* block = allocate(1000);
  copy(*q, part_of(counting(1000), 1000), {block, 4000});
  for (const std::size_t count : {2000U, 3'000'000U, 500U}) {
    block = static_cast<word*>(engine::reallocate(*q, block, 4 * count, SIZE_MAX, {}));
    EXPECT_TRUE(contents_of(block, 500) == counting(500) &&
                engine::resource::holding(block) == blocks);
  }
  deallocate(block);
}

TEST_P(Pools, ABlockInUseReachesAnotherQueueOnlyAfterItsWork) {
  if (GetParam().memory == kind::host) GTEST_SKIP() << "no kernel can touch host memory";
  constexpr std::size_t count = 5 * MiB;
  word* const old = allocate(count);
  stall(*q);
  write(*q, old, count, 1);
  deallocate(old);
  const array<word> fresh{other, *blocks, count};
  write(*other, fresh.data(), count, 2);
  other->synchronize();
  q->synchronize();
  EXPECT_EQ(read(fresh.data() + count / 2), 2U);
}

TEST_P(Pools, RunningOutNamesTheHoldersAndChangesNothing) {
  word* const held = allocate(5 * MiB, {.label = "weights"});
  expect_error<out_of_memory>([&] { return allocate(5 * MiB); },
                              {"budget 32 MiB", "20", "'weights'"});
  EXPECT_EQ(blocks->stats().live_blocks, 1U);
  deallocate(held);
  deallocate(allocate(30 * MiB / 4));
}

TEST_P(Pools, ABadFreeIsRefusedAndChangesNothing) {
  word* const block = allocate(KiB);
  testing::internal::CaptureStderr();
  EXPECT_THROW(deallocate(block + 64), invalid_pointer);
  EXPECT_EQ(blocks->stats().live_blocks, 1U);
  deallocate(block);
  EXPECT_THROW(deallocate(block), invalid_pointer);
  testing::internal::GetCapturedStderr();
  EXPECT_EQ(engine::process::get().check_memory().size(), GetParam().check ? 2U : 0U);
}

}  // namespace
}  // namespace cistern::cli
