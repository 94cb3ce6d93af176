// Raw memory and pools, one queue at a time.
#include "support/device.hpp"

namespace cistern {
namespace {

class EveryKind : public testing::TestWithParam<kind> {
protected:
  const queue q{device{}};
};

INSTANTIATE_TEST_SUITE_P(, EveryKind,
                         testing::Values(kind::device, kind::pinned, kind::shared, kind::host),
                         [](const auto& p) { return std::string{to_string(p.param)}; });

TEST_P(EveryKind, SizeZeroIsNullAndCostsNoDriverCall) {
  const pool p = plain_pool(GetParam());
  EXPECT_EQ(p.allocate<int>(q, 0), nullptr);
  EXPECT_EQ(allocate<int>(q, 0, GetParam()), nullptr);
  deallocate(q, nullptr);
  EXPECT_EQ(p.stats().driver_calls(), 0U);
}

TEST_P(EveryKind, SizesThatOverflowAndBadAlignmentsAreErrors) {
  EXPECT_THROW(static_cast<void>(allocate<double>(q, SIZE_MAX / 8 + 2, GetParam())), out_of_range);
  EXPECT_THROW(static_cast<void>(allocate<char>(q, SIZE_MAX - 3, GetParam())), out_of_range);
  EXPECT_EQ(try_allocate<char>(q, SIZE_MAX - 3, GetParam()), nullptr);
  EXPECT_EQ(try_allocate<char>(q, std::size_t{1} << 46U, GetParam()), nullptr);
  for (const std::size_t alignment : {0U, 3U, 768U}) {
    expect_error<invalid_argument>(
        [&] { return allocate<char>(q, 8, GetParam(), {.alignment = alignment}); },
        {"power of two"});
  }
}

TEST_P(EveryKind, BlocksAreAlignedAndFoundFromAnyByte) {
  for (const std::size_t alignment : {std::size_t{1}, std::size_t{4096}, 2 * MiB}) {
    char* const block = allocate<char>(q, 1000, GetParam(), {.alignment = alignment});
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % std::max<std::size_t>(alignment, 256), 0U);
    const block_info found = lookup(block + 999).value();
    EXPECT_TRUE(found.start == block && found.bytes == 1000 && found.memory == GetParam());
    EXPECT_FALSE(lookup(block + 1000));
    deallocate(q, block);
    EXPECT_FALSE(lookup(block));
  }
}

TEST_P(EveryKind, ADoubleInteriorOrForeignFreeIsReportedAndHarmless) {
  const pool p = plain_pool(GetParam());
  int* const kept = p.allocate<int>(q, 100);
  int* const freed = p.allocate<int>(q, 100);
  deallocate(q, freed);
  expect_error<invalid_pointer>([&] { deallocate(q, freed); }, {"twice"});
  expect_error<invalid_pointer>([&] { deallocate(q, kept + 1); }, {"4 bytes inside"});
  const int local = 0;
  expect_error<invalid_pointer>([&] { deallocate(q, &local); }, {"no pool holds it"});
  EXPECT_EQ(check_memory().size(), variable_is_set("CISTERN_CHECK") ? 1U : 0U);
  EXPECT_EQ(p.stats().live_bytes, 400U);
  EXPECT_NE(p.allocate<int>(q, 100), p.allocate<int>(q, 100));
}

TEST_P(EveryKind, ReallocationKeepsTheContentsGrowingOrShrinking) {
  int* block = allocate<int>(q, 1000, GetParam());
  int* const neighbour = allocate<int>(q, 1000, GetParam());
  fill(q, view<int>{neighbour, 1000}, -1);
  copy(q, counting(1000), view<int>{block, 1000});
  std::size_t kept = 1000;
  for (const std::size_t count :
       {std::size_t{1001}, MiB, std::size_t{300}, std::size_t{5000}, std::size_t{7}}) {
    block = reallocate(q, block, count);
    std::vector<int> contents(kept = std::min(kept, count));
    copy(q, view<int>{block, kept}, contents);
    EXPECT_EQ(contents, counting(kept));
    EXPECT_EQ(lookup(block).value().memory, GetParam());
  }
  EXPECT_THROW(static_cast<void>(reallocate(q, block, std::size_t{1} << 44U)), out_of_memory);
  EXPECT_EQ(reallocate(q, block, 0), nullptr);
  EXPECT_EQ((buffer<int>{q, view<int>{neighbour, 1000}}).to_vector(), std::vector<int>(1000, -1));
  deallocate(q, neighbour);
}

TEST_P(EveryKind, RunningOutOfBudgetExplainsItselfAndLeavesThePoolUsable) {
  const pool p = plain_pool(GetParam(), "8MiB");
  char* const block = p.allocate<char>(q, 6 * MiB);
  expect_error<out_of_memory>([&] { return p.allocate<char>(q, 4 * MiB); },
                              {"4 MiB", std::string{to_string(GetParam())}, device{}.info().name,
                               "6 MiB live", "cached", "largest free"});
  deallocate(q, block);
  deallocate(q, p.allocate<char>(q, 8 * MiB));
  EXPECT_EQ(p.trim(), 8 * MiB);
  EXPECT_TRUE(p.stats().reserved_bytes == 0 && p.stats().peak_live_bytes == 8 * MiB);
}

TEST(Pools, AFreeAndReuseOnOneQueueMakeNoCall) {
  const pool p = plain_pool();
  const queue q{device{}};
  int* const first = p.allocate<int>(q, MiB);
  deallocate(q, first);
  for (int i = 0; i < 1000; ++i) {
    int* const block = p.allocate<int>(q.sycl_queue(), MiB);
    ASSERT_EQ(block, first);
    deallocate(q.sycl_queue(), block);
  }
  EXPECT_EQ(p.stats().driver_calls(), 1U);
  EXPECT_EQ(p.stats().queue_calls, 0U);
}

TEST(Pools, WithoutCachingEveryBlockGoesBackOnceItIsIdle) {
  const pool p{device{}, kind::device, {.caching = false, .check = false}};
  const queue q{device{}};
  int* const block = p.allocate<int>(q, 1000);
  {
    const stall held{q, until_released};
    write(q, block, 1000, 1);
    deallocate(q, block);
    EXPECT_TRUE(held.holds() && p.stats().driver_frees == 0);
  }
  q.wait();
  EXPECT_TRUE(p.stats().driver_frees == 1 && p.stats().reserved_bytes == 0);
}

TEST(Pools, ReserveThresholdAndCallbackReachThePool) {
  const queue q{device{}};
  std::size_t asked = 0;
  const pool p{q,
               kind::device,
               {.budget = 16 * MiB,
                .caching = true,
                .check = false,
                .release_threshold = 0,
                .on_out_of_memory = [&](std::size_t bytes) { return asked = bytes, false; }}};
  deallocate(q, p.allocate<char>(q, 8 * MiB));
  q.wait();
  EXPECT_EQ(p.stats().reserved_bytes, 0U);
  p.reserve(4 * MiB);
  q.wait();
  EXPECT_EQ(p.stats().reserved_bytes, 4 * MiB);
  EXPECT_THROW(static_cast<void>(p.allocate<char>(q, 17 * MiB)), out_of_memory);
  EXPECT_EQ(asked, 17 * MiB);
}

TEST(Pools, TheDevicesBudgetCoversAllItsPools) {
  const device d;
  const queue q{d};
  d.set_budget("50%");
  EXPECT_EQ(d.budget_bytes(), d.info().memory_bytes / 2);
  d.set_budget(16 * MiB);
  {
    const buffer<char> first{{q, plain_pool()}, 10 * MiB};
    EXPECT_EQ(try_allocate<char>(q, 10 * MiB, kind::shared), nullptr);
  }
  EXPECT_NO_THROW((buffer<char, kind::shared>{q, 10 * MiB}));
  EXPECT_THROW(d.set_budget("a lot"), invalid_argument);
  d.set_budget({});
}

TEST(Pools, VirtualBackingJoinsPiecesOrIsRefusedByName) {
  const auto make = [] {
    return pool{
        device{},
        kind::device,
        {.budget = 48 * MiB, .backing = backing::virtual_memory, .caching = true, .check = false}};
  };
  if (!device{}.info().virtual_memory) return expect_error<unsupported>(make, {"virtual backing"});
  const pool p = make();
  const queue q{device{}};
  std::vector<buffer<int>> blocks;
  blocks.reserve(6);
  for (int i = 0; i < 6; ++i) blocks.emplace_back(placement{q, p}, 2 * MiB, i);
  for (const std::size_t i : {4U, 0U, 2U}) blocks[i] = {};
  EXPECT_EQ((buffer<int>{{q, p}, counting(6 * MiB)}).to_vector(), counting(6 * MiB));
  for (const std::size_t i : {1U, 3U, 5U})
    EXPECT_EQ(blocks[i].to_vector(), std::vector<int>(2 * MiB, static_cast<int>(i)));
  blocks.clear();
  EXPECT_EQ(p.trim(), 48 * MiB);
}

TEST(Pools, RecoverFromTheCardsRealLimit) {
  if (!on_gpu() || variable_is_set("CISTERN_CHECK"))
    GTEST_SKIP() << "only a GPU has a limit that is safe to meet";
  const queue q{device{}};
  std::vector<char*> blocks;
  while (char* block = try_allocate<char>(q, 1024 * MiB)) blocks.push_back(block);
  EXPECT_GT(blocks.size() * 1024 * MiB, device{}.info().memory_bytes / 2);
  EXPECT_NO_THROW(q.wait());
  for (char* block : blocks) deallocate(q, block);
  {
    buffer<char> large{q, blocks.size() * 768 * MiB,
                       char{5}};  // fits only once the pieces have gone back
    EXPECT_EQ(large.get(large.size() - 1), 5);
  }
  default_pool(q).trim();
}

TEST(Adoption, ABlockOutlivesTheQueueThatAllocatedIt) {
  const auto local = [] { return sycl::queue{device{}.sycl_device()}; };
  int* const block = allocate<int>(local(), 100);
  for (int i = 0; i < 50; ++i)
    deallocate(local(), allocate<int>(local(), 1));  // pushes it out of the cache
  const sycl::queue later = local();
  copy(later, counting(100), view<int>{block, 100});
  EXPECT_EQ(read(block + 99), 99);
  deallocate(later, block);
}

TEST(Adoption, ShortLivedQueuesAndContextsLeaveMemoryFlat) {
  const pool p = plain_pool();
  const auto token = std::make_shared<int>();  // each queue's handler holds one
  for (int i = 0; i < 10'000; ++i) {
    const sycl::queue q{device{}.sycl_device(), [token](const sycl::exception_list&) {},
                        sycl::property::queue::in_order{}};
    p.deallocate(q, p.allocate<char>(q, MiB));
  }
  const std::size_t allowance = device{}.info().memory_bytes / 512;
  EXPECT_LE(p.stats().peak_reserved_bytes, 72 * MiB + allowance);
  EXPECT_LE(token.use_count(), 400);

  std::vector<int*> blocks;
  for (int i = 0; i < 60; ++i) {
    const sycl::queue q = queue_in_own_context();
    blocks.push_back(allocate<int>(q, 1));
    deallocate(q, blocks.back());
  }
  EXPECT_THROW(deallocate(queue{device{}}, blocks.front()), invalid_pointer);
  check_memory();
}

TEST(Adoption, ABlockOfAnotherContextIsNamedOrStaged) {
  if (is_adaptivecpp) GTEST_SKIP() << "contexts differ in name only";
  const queue here{device{}};
  const queue there{queue_in_own_context()};
  buffer<int> theirs{there, 3 * MiB, 0};
  expect_error<context_mismatch>([&] { theirs.used_on(here); }, {"another context"});
  expect_error<context_mismatch>([&] { return plain_pool().allocate<int>(there, 1); },
                                 {"another context"});
  EXPECT_THROW(fill(here, theirs, 1), context_mismatch);

  buffer<int> ours{here, 3 * MiB};
  write(there, theirs.data(), 1, 0).wait();
  {
    const stall held{there};
    write(there, theirs.data(), theirs.size(), 9);
    copy(here, theirs, ours);
  }
  EXPECT_EQ(ours.to_vector(), std::vector<int>(3 * MiB, 9));
  copy(here, counting(3 * MiB), theirs);
  EXPECT_EQ(theirs.to_vector(), counting(3 * MiB));
}

}  // namespace
}  // namespace cistern
