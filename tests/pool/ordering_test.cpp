// The ordering rules, and the order in which a miss looks for memory.
#include <deque>
#include <thread>

#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

TEST(Ordering, AFreeAndReuseOnOneInOrderQueueMakeNoCall) {
  const auto p = simulated_pool();
  client a{*p};
  a.queue->stalled = true;
  const address first = a.cycle(4 * MiB);
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(a.cycle(4 * MiB), first);
  EXPECT_EQ(a.queue->calls(), 0);
  EXPECT_EQ(p->stats().driver_calls(), 1U);
}

TEST(Ordering, ABlockKnownToHaveFinishedIsReusedWithoutAMarker) {
  const auto p = simulated_pool();
  client pinned{*p, false};
  const address first = pinned.cycle(MiB);
  pinned.queue->drain([] {});
  pinned.cycle(MiB);
  EXPECT_EQ(pinned.allocate(MiB), first);
  EXPECT_EQ(pinned.queue->calls(), 0);
}

TEST(Ordering, AFinishedBlockOfAnotherQueueIsPreferredToGrowth) {
  const auto p = simulated_pool();
  client a{*p};
  client b{*p};
  const address first = a.cycle(4 * MiB);
  EXPECT_EQ(b.allocate(4 * MiB), first);
  EXPECT_EQ(b.queue->device_waits, 0);
}

TEST(Ordering, BusyQueuesAreNotSerialisedWhileThereIsRoom) {
  const auto p = simulated_pool();
  client a{*p};
  client b{*p};
  a.queue->stalled = b.queue->stalled = true;
  for (int i = 0; i < 100; ++i) ASSERT_NE(a.cycle(GiB), b.cycle(GiB));
  EXPECT_EQ(
      a.queue->device_waits + b.queue->device_waits + a.queue->host_waits + b.queue->host_waits, 0);
  EXPECT_EQ(p->stats().reserved_bytes, 2 * GiB);
}

TEST(Ordering, BusyQueuesThatTakeTurnsDoNotEachKeepAPeak) {
  for (const bool is_virtual : {false, true}) {
    const auto p = simulated_pool({.virtual_backing = is_virtual});
    std::deque<client> queues;
    for (int i = 0; i < 6; ++i) queues.emplace_back(*p).queue->stalled = true;
    for (int round = 0; round < 10; ++round) {
      for (client& turn : queues) turn.cycle(GiB);
    }
    EXPECT_LE(p->stats().peak_reserved_bytes, 2 * GiB + 64 * MiB);
    for (const client& turn : queues) EXPECT_EQ(turn.queue->host_waits, 0);
  }
}

TEST(Ordering, ABusyQueuesLargeBlockIsFoundBehindManyQueuesWithLittle) {
  const auto p = simulated_pool({});
  std::deque<client> queues;
  std::vector<address> blocks;
  for (std::size_t i = 0; i < 40; ++i) {
    queues.emplace_back(*p).queue->stalled = true;
    blocks.push_back(queues.back().allocate(i % 20 < 19 ? 2 * MiB : GiB));
    if (i % 20 < 19) continue;
    for (std::size_t j = i - 19; j <= i; ++j) ASSERT_TRUE(queues[j].free(blocks[j]));
  }
  for (client& turn : queues) turn.cycle(GiB);
  EXPECT_LT(p->stats().peak_reserved_bytes, 5 * GiB / 2);
}

TEST(Ordering, OneMarkerAnswersForABusyQueuesPendingBlocksHoweverOftenItIsAsked) {
  const auto p = simulated_pool({});
  client home{*p};
  client other{*p};
  client asking{*p};
  home.queue->stalled = other.queue->stalled = true;
  for (int i = 0; i < 50; ++i) asking.allocate(64 * MiB);
  const address block = home.allocate(256 * MiB);
  ASSERT_TRUE(p->live.deallocate(other.queue, block));
  for (int i = 0; i < 20; ++i) asking.allocate(64 * MiB);
  EXPECT_EQ(home.queue->markers, 1);
}

TEST(Ordering, ASmallProgramOnALargeCardAsksTheDriverSeldom) {
  for (const bool is_virtual : {false, true}) {
    const auto p = simulated_pool(
        {.virtual_backing = is_virtual, .budget = 128 * GiB, .most_allowance = unlimited});
    client a{*p};
    for (int i = 0; i < 100; ++i) a.allocate(2 * MiB), a.allocate(100 * KiB);
    EXPECT_LE(p->stats().driver_calls(), 10U);
    EXPECT_LE(p->stats().reserved_bytes, p->stats().live_bytes + 128 * GiB / 512);
  }
}

TEST(Ordering, WithinTheAllowanceQueuesGetBlocksOfTheirOwn) {
  const auto p = simulated_pool({.budget = 16 * GiB, .most_allowance = unlimited});
  client a{*p};
  client b{*p};
  for (int i = 0; i < 20; ++i) ASSERT_NE(a.cycle(4 * MiB), b.cycle(4 * MiB));
  EXPECT_EQ(a.queue->calls() + b.queue->calls(), 0);
}

TEST(Ordering, FreesShareAMarkerThoughAnotherQueueHoldsTheIdleMemory) {
  const auto p = simulated_pool({.budget = 16 * GiB, .most_allowance = unlimited});
  client earlier{*p, false, false};
  earlier.queue->stalled = true;
  for (int i = 0; i < 200; ++i) earlier.cycle(4 * MiB);
  earlier.queue->stalled = false;

  client a{*p};
  client b{*p};
  for (int i = 0; i < 1000; ++i) {
    const address temporary = a.allocate(4 * MiB);
    p->live.declare(b.queue, temporary);
    ASSERT_TRUE(a.free(temporary));
  }
  EXPECT_LT(b.queue->markers, 250);
}

TEST(Ordering, WithoutRoomAQueueWaitsOnTheDeviceAndTheHostGoesOn) {
  const auto p = simulated_pool({.budget = 4 * MiB});
  client a{*p};
  client b{*p};
  a.queue->stalled = true;
  const address first = a.cycle(4 * MiB);
  EXPECT_EQ(b.allocate(4 * MiB), first);
  EXPECT_EQ(b.queue->device_waits, 1);
  EXPECT_EQ(a.queue->host_waits, 0);
}

TEST(Ordering, IdleMemoryIsWaitedForOnTheHost) {
  const auto p = simulated_pool({.budget = 4 * MiB});
  client a{*p, false};
  a.queue->stalled = true;
  const address first = a.cycle(4 * MiB);
  EXPECT_EQ(a.allocate(4 * MiB), first);
  EXPECT_EQ(a.queue->host_waits, 1);
}

TEST(Ordering, AFailedOversizeRequestLeavesDependenciesInPlace) {
  const auto p = simulated_pool({.budget = 4 * MiB});
  client a{*p};
  client b{*p};
  client c{*p};
  a.queue->stalled = true;
  const address first = a.cycle(4 * MiB);
  EXPECT_THROW(b.allocate(8 * MiB), out_of_memory);
  EXPECT_EQ(c.allocate(4 * MiB), first);
  EXPECT_EQ(c.queue->device_waits, 1);
}

TEST(Ordering, AFreeAfterEventsPutsNoMarkerOnAnOutOfOrderQueue) {
  const auto p = simulated_pool();
  client a{*p, true, false};
  const auto events = std::make_shared<manual_queue>();
  const address first = a.allocate(4 * MiB);
  ASSERT_TRUE(p->live.deallocate(a.queue, first, events));
  EXPECT_EQ(a.allocate(4 * MiB), first);
  EXPECT_EQ(a.queue->markers, 0);
  EXPECT_GT(events->polls, 0);
}

TEST(Ordering, AQueueThatRecordsAGraphIsGrownAroundOrNamed) {
  const auto p = simulated_pool({.budget = 8 * MiB});
  client a{*p};
  client b{*p};
  a.queue->recording = true;
  const address first = a.cycle(4 * MiB);
  EXPECT_NE(b.allocate(4 * MiB), first);
  expect_error<unsupported>([&] { return b.allocate(4 * MiB); }, {"graph"});
  a.queue->recording = false;
  EXPECT_EQ(b.allocate(4 * MiB), first);
}

TEST(Ordering, ShortLivedQueuesLeaveNothingBehind) {
  const auto p = simulated_pool();
  client keeper{*p};
  const address table = keeper.allocate(KiB);
  std::vector<std::weak_ptr<timeline>> queues;
  for (int i = 0; i < 10'000; ++i) {
    client brief{*p};
    brief.cycle(MiB);
    p->live.declare(brief.queue, table);
    queues.push_back(brief.queue);
    brief.queue->dropped = true;
    p->close_heap(brief.own);
  }
  EXPECT_LE(p->stats().reserved_bytes, 4 * MiB);
  EXPECT_LE(std::ranges::count_if(queues, [](const auto& q) { return !q.expired(); }), 32);
}

TEST(Ordering, BlocksFreedOnAnotherQueueDoNotGrowThePoolWithoutEnd) {
  const auto p = simulated_pool();
  client producer{*p};
  client consumer{*p};
  producer.queue->stalled = consumer.queue->stalled = true;
  for (int i = 0; i < 5000; ++i) ASSERT_TRUE(consumer.free(producer.allocate(MiB)));
  EXPECT_LE(p->stats().peak_reserved_bytes, 70 * MiB);
}

TEST(Ordering, BusyQueuesThatFreeOnAnotherDoNotAllAskEachOtherAtEveryMiss) {
  const auto p = simulated_pool();
  client consumer{*p};
  consumer.queue->stalled = true;
  std::deque<client> producers;
  for (int i = 0; i < 6; ++i) producers.emplace_back(*p).queue->stalled = true;
  std::vector<address> blocks(producers.size());
  for (std::size_t i = 0; i < blocks.size(); ++i) blocks[i] = producers[i].allocate(16 * MiB);
  for (client& turn : producers) turn.allocate(16 * MiB), turn.cycle(2 * MiB);
  for (int round = 0; round < 100; ++round) {
    for (std::size_t i = 0; i < producers.size(); ++i) {
      ASSERT_TRUE(consumer.free(blocks[i]));
      blocks[i] = producers[i].allocate(16 * MiB);
    }
  }
  const statistics s = p->stats();
  EXPECT_LT(s.queue_calls, 3 * s.allocations);
  EXPECT_LT(s.peak_reserved_bytes, s.peak_live_bytes / 2 * 3);
  EXPECT_EQ(consumer.queue->host_waits, 0);
}

TEST(Ordering, AHostThatOutrunsItsDeviceReachesAPlateau) {
  for (const bool caching : {true, false}) {
    const auto p = simulated_pool({.caching = caching});
    client pinned{*p, false};
    pinned.queue->stalled = true;
    for (int i = 0; i < 5000; ++i) pinned.cycle(MiB);
    EXPECT_LE(p->stats().peak_reserved_bytes, 70 * MiB);
    EXPECT_GT(pinned.queue->host_waits, 0);
  }
}

TEST(Threads, ShareAPoolUnderPressureWhileOneReadsStatistics) {
  for (const bool virtual_backing : {false, true}) {
    const auto p = simulated_pool({.virtual_backing = virtual_backing, .budget = 96 * MiB});
    std::atomic<address> handed_over{0};
    std::atomic<int> running{4};
    const auto work = [&](unsigned seed) {
      for (unsigned life = 0; life < 10; ++life) {
        client c{*p, seed % 2 == 0};
        for (unsigned i = 0; i < 500; ++i) {
          c.queue->stalled = i % 7 < 3;
          const std::size_t bytes = 1 + (seed + i) * std::size_t{2654435761} % (8 * MiB);
          const address start = c.allocate(bytes);
          ASSERT_EQ(p->live.find(start + bytes - 1).value_or(range{}).start, start);
          const address other = i % 3 == 0 ? handed_over.exchange(start) : start;
          ASSERT_TRUE(other == 0 || c.free(other));
        }
        p->close_heap(c.own);
      }
    };
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned seed = 0; seed < 4; ++seed)
      threads.emplace_back([&, seed] { work(seed), --running; });
    for (unsigned turn = 0; running > 0; ++turn) {
      EXPECT_LE(p->stats().reserved_bytes, 96 * MiB);
      if (turn % 64 == 0) p->cached.trim(32 * MiB);
      std::this_thread::yield();
    }
    threads.clear();
    p->validate();
    EXPECT_EQ(p->stats().live_blocks, 1U);
  }
}

}  // namespace
}  // namespace cistern::core
