// A device's pools act as one.
#include <thread>

#include "support/engine.hpp"

namespace cistern::engine {
namespace {

using DeviceMemory = engine_test;

TEST_F(DeviceMemory, PoolsGiveWayToEachOther) {
  device.set_budget(16 * MiB);
  const auto second = make_pool({.backing = backing::virtual_memory});
  void* const held = allocate(12 * MiB);
  EXPECT_THROW(engine::allocate(*second, *q, 12 * MiB, {}), out_of_memory);
  deallocate(held);
  deallocate(engine::allocate(*second, *q, 12 * MiB, {}));
  EXPECT_NE(allocate(12 * MiB), nullptr);
}

TEST_F(DeviceMemory, AnyPoolUnderTheBudgetMakesSpillableBlocksSpill) {
  device.set_budget(32 * MiB);
  for (const auto& needy : {make_pool(), make_pool({}, kind::shared)}) {
    std::vector<std::shared_ptr<spillable_block>> tiles;
    for (int i = 1; i <= 5; ++i) tiles.push_back(make_tile(6 * MiB, i));
    deallocate(engine::allocate(*needy, *q, 16 * MiB, {}));
    for (int i = 1; i <= 5; ++i) verify_tile(*tiles[i - 1], 6 * MiB, i);
  }
}

TEST_F(DeviceMemory, ARequestThatCannotFitSpillsNothing) {
  device.set_budget(64 * MiB);
  void* const fixed = allocate(25 * MiB);
  const auto tile = make_tile(16 * MiB, 1);
  EXPECT_THROW(allocate(50 * MiB), out_of_memory);
  EXPECT_EQ(all.spill_stats().spills, 0U);
  deallocate(fixed);
}

TEST_F(DeviceMemory, ARequestThatOnlyItsOwnPoolCouldFitSpillsNothing) {
  device.set_budget(100 * MiB);
  allocate(40 * MiB);
  configure({.budget = 64 * MiB});
  const auto tile = make_tile(56 * MiB, 1);
  EXPECT_THROW(allocate(62 * MiB), out_of_memory);
  EXPECT_EQ(all.spill_stats().spills, 0U);
}

TEST_F(DeviceMemory, AHugeAlignmentIsNoWayRoundTheBudget) {
  device.set_budget(64 * MiB);
  const auto ask = [&] { return allocate(MiB, kind::device, {.alignment = 256 * MiB}); };
  expect_error<out_of_memory>(ask, {"alignment 256 MiB", "raise the budget"});
  const auto tile = make_tile(MiB, 1);
  EXPECT_THROW(ask(), out_of_memory);
  EXPECT_EQ(all.spill_stats().spills, 0U);
}

TEST_F(DeviceMemory, ARequestBeyondTheCardIsToldItsSize) {
  expect_error<out_of_memory>([&] { return allocate(2 * core::GiB); }, {"only 1 GiB in all"});
}

TEST_F(DeviceMemory, AShortageNamesWhatEveryPoolHolds) {
  device.set_budget(32 * MiB);
  void* const held = allocate(24 * MiB, kind::device, {.label = "weights"});
  expect_error<out_of_memory>([&] { return allocate(16 * MiB, kind::shared); },
                              {"24 MiB live in 1 block,", "weights"});
  deallocate(held);
}

TEST_F(DeviceMemory, AReplacedPoolStillSpillsCountsAndIsTrimmed) {
  device.set_budget(32 * MiB);
  auto tile = make_tile(24 * MiB, 7);
  void* const pinned = allocate(8 * MiB, kind::pinned);
  configure({});
  configure({}, kind::pinned);
  EXPECT_EQ(all.stats(kind::device).live_bytes, 24 * MiB);
  deallocate(allocate(24 * MiB));
  verify_tile(*tile, 24 * MiB, 7);
  tile.reset();
  deallocate(pinned);
  for (const kind memory : {kind::device, kind::pinned}) all.trim(memory, 0);
  EXPECT_EQ(gpu.memory.in_use() + gpu.pinned.in_use(), 0U);
}

TEST_F(DeviceMemory, WhatIsFreedDuringSleepNeedsNoRoomToWake) {
  resource& pool = configure({.backing = backing::virtual_memory});
  void* const kept = allocate(5 * MiB);
  void* const dropped = allocate(40 * MiB);
  write(*q, kept, 5 * MiB, 3);
  all.suspend(pool);
  EXPECT_EQ(gpu.memory.in_use(), 0U);
  deallocate(dropped);
  device.set_budget(20 * MiB);
  all.resume();
  verify(*q, kept, 5 * MiB, 3);
  all.trim(kind::device, 0);
  EXPECT_EQ(all.stats(kind::host).reserved_bytes, 0U) << "the host's copy is gone";
}

TEST_F(DeviceMemory, APoolThatIsReplacedInItsSleepWakes) {
  resource& pool = configure({.backing = backing::virtual_memory});
  void* const block = allocate(MiB);
  write(*q, block, MiB, 3);
  all.suspend(pool);
  configure({});
  all.resume();
  used_on(*q, block);
  verify(*q, block, MiB, 3);
}

TEST_F(DeviceMemory, OnlyAWholeBlockCanBeDiscarded) {
  auto* const block = static_cast<std::byte*>(allocate(MiB));
  expect_error<invalid_pointer>([&] { discard_on_suspend(block + KiB); }, {"whole block"});
}

TEST_F(DeviceMemory, TrimGivesAdoptedMemoryBack) {
  void* const foreign = core::pointer_to(gpu.memory.allocate(MiB, 256));
  adopt_usm(*q, foreign);
  write(*q, foreign, MiB, 1);
  deallocate(foreign);
  q->stream->synchronize();
  all.trim(kind::device, 0);
  EXPECT_EQ(gpu.memory.in_use(), 0U);
}

TEST_F(DeviceMemory, SleepAndSpillingMakeNoFurtherQueues) {
  resource& pool = configure({.backing = backing::virtual_memory});
  allocate(KiB);
  const auto queues_after_one_more_round = [&] {
    const auto tile = make_tile(KiB, 1);
    pool.spills.spill_one();
    all.suspend(pool);
    all.resume();
    verify_tile(*tile, KiB, 1);
    return gpu.streams_made.load();
  };
  const std::size_t first = queues_after_one_more_round();
  for (int i = 0; i < 20; ++i) ASSERT_EQ(queues_after_one_more_round(), first);
}

TEST_F(DeviceMemory, ThreadsThatEachHoldOneTileNeverRunOut) {
  constexpr std::size_t bytes = 64 * KiB;
  device.set_budget(16 * bytes);
  std::array<std::shared_ptr<spillable_block>, 160> tiles;
  for (int i = 0; i < 160; ++i) tiles[i] = make_tile(bytes, i);
  q->synchronize();
  const auto read_tiles = [&](unsigned seed) {
    const queue_ptr own = make_queue();
    std::mt19937 random{seed};
    for (int i = 0; i < 400; ++i) {
      const int n = static_cast<int>(random() % tiles.size());
      ASSERT_NO_THROW(verify(*own, tiles[n]->hold(*own, false), KiB, n));
      tiles[n]->let_go(*own);
    }
  };
  std::array<std::jthread, 8> threads;
  for (unsigned seed = 0; seed < 8; ++seed) threads[seed] = std::jthread{read_tiles, seed};
}

TEST_F(DeviceMemory, NoThreadRunsOutWhileAnotherPoolsMemoryIsOnItsWayBack) {
  device.set_budget(core::GiB);
  for (int round = 0; round < 50; ++round) {
    const auto hoarder = make_pool({.backing = backing::virtual_memory});
    const auto needy = make_pool();
    deallocate(engine::allocate(*hoarder, *q, 900 * MiB, {}));
    const auto ask = [&] {
      EXPECT_NO_THROW(engine::allocate(*needy, *make_queue(), 300 * MiB, {}));
    };
    const std::jthread other{ask};
    ask();
  }
}

}  // namespace
}  // namespace cistern::engine
