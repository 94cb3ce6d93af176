// Budgets, growth and giving back.
#include <random>

#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

class Pressure : public testing::TestWithParam<bool> {
protected:
  static std::shared_ptr<suballocator> make(pool_settings settings = {},
                                            driver_profile rules = {}) {
    settings.virtual_backing = GetParam();
    return simulated_pool(settings, std::move(rules));
  }
};

INSTANTIATE_TEST_SUITE_P(, Pressure, testing::Bool(),
                         [](const auto& p) { return p.param ? "Virtual" : "Slabs"; });

TEST_P(Pressure, AnEmptyPoolServesItsWholeBudget) {
  for (const std::size_t budget : {std::size_t{1000}, 64 * MiB, std::size_t{1'500'000'001}}) {
    const auto p = make({.budget = budget});
    client a{*p};
    client b{*p};
    a.queue->stalled = true;
    for (const std::size_t part : {budget / 7, budget / 3}) a.cycle(part);
    b.cycle(budget);
    EXPECT_THROW(b.allocate(budget + 2 * MiB), out_of_memory);
  }
}

TEST_P(Pressure, RunningOutExplainsItselfAndLeavesThePoolUsable) {
  const auto p = make({.budget = 16 * MiB});
  client a{*p};
  EXPECT_EQ(p->cached.reserve(12 * MiB), 0U);
  a.allocate(10 * MiB);
  expect_error<out_of_memory>([&] { return a.allocate(8 * MiB); },
                              {"8 MiB", "device memory on a simulated device", "10 MiB live",
                               "cached", "largest free block", "budget 16 MiB"});
  EXPECT_NE(a.allocate(4 * MiB), 0U);
}

TEST_P(Pressure, AQueueThatIsEmptyForAMomentPinsNoLargeSlab) {
  const auto p = make({.budget = 128 * MiB});
  client a{*p};
  client b{*p};
  b.allocate(KiB);
  a.cycle(100 * MiB);
  a.allocate(KiB);
  EXPECT_NE(b.allocate(110 * MiB), 0U);
}

TEST_P(Pressure, ASmallBlockDoesNotPinALargeSlabThroughItsRounding) {
  const auto p = make({.budget = 128 * MiB});
  client a{*p};
  const address large = a.allocate(99 * MiB + granule);
  a.allocate(KiB);
  a.free(large);
  EXPECT_NE(a.allocate(120 * MiB), 0U);
}

TEST_P(Pressure, BlocksOfOneSizeFillNearlyAllOfABudget) {
  for (const std::size_t size :
       {4 * KiB, 97 * KiB, 256 * KiB, 512 * KiB, 700 * KiB, MiB, 2 * MiB, 4 * MiB}) {
    for (const std::size_t budget : {128 * MiB, 256 * MiB, GiB}) {
      const auto p = make({.budget = budget, .most_allowance = unlimited, .lead_in = granule});
      client a{*p};
      while (p->try_allocate(a.own, {size}) != 0) {
      }
      EXPECT_GE(p->stats().live_bytes, budget / 100 * 95) << size << " under " << budget;
    }
  }
}

TEST(Slabs, AnExactFitStrandsNothing) {
  const auto p = simulated_pool({.budget = GiB});
  client a{*p};
  for (const address b : {a.allocate(1022 * MiB + granule), a.allocate(KiB)}) a.free(b);
  const std::size_t reserved = p->stats().reserved_bytes;
  EXPECT_EQ(p->cached.trim(0), reserved);
}

TEST_P(Pressure, OneQueueRunningEmptyIsNotTheEndOfTheWorkload) {
  const auto p = make({.budget = 256 * MiB});
  client a{*p};
  client b{*p};
  b.allocate(KiB);
  a.cycle(40 * MiB);
  a.cycle(100 * MiB);
  a.allocate(KiB);
  EXPECT_NE(b.allocate(240 * MiB), 0U);
}

TEST_P(Pressure, ALoopNearTheLimitComesToRestWhileThereIsRoomToSpare) {
  const auto p = make({.budget = 8 * GiB});
  client a{*p};
  a.allocate(6 * GiB);
  std::uint64_t calls = 0;
  for (int step = 0; step < 2000; ++step) {
    calls = p->stats().driver_calls();
    for (const std::size_t bytes : {200 * MiB, 100 * MiB}) a.cycle(bytes);
  }
  EXPECT_EQ(p->stats().driver_calls(), calls);
}

TEST_P(Pressure, ASmallTemporaryAfterALargeOneComesToRestOnTheFastPath) {
  for (const bool has_company : {false, true}) {
    const auto p = make({.budget = 128 * MiB});
    client a{*p};
    client b{*p};
    const address other = has_company ? b.allocate(KiB) : 0;
    a.cycle(100 * MiB);
    b.free(other);
    for (int i = 0; i < 2000; ++i) a.cycle(KiB);
    const std::lock_guard lock{a.own};
    EXPECT_NE(a.own.allocate({KiB}), 0U);
  }
}

TEST_P(Pressure, SteadilyGrowingSizesCostTheirPeakNotTheirSum) {
  for (const bool stalled : {false, true}) {
    const auto p = make();
    client a{*p};
    a.queue->stalled = stalled;
    a.allocate(KiB);
    for (std::size_t bytes = MiB; bytes <= 500 * MiB; bytes += MiB) a.cycle(bytes);
    EXPECT_LE(p->stats().peak_reserved_bytes, (stalled ? 1550 : 560) * MiB);
  }
}

TEST_P(Pressure, BlocksFreedInAnyOrderAllGoBack) {
  const auto p = make();
  client a{*p};
  std::vector<address> blocks;
  for (std::size_t i = 1; i <= 200; ++i) blocks.push_back(a.allocate(i * 77'777));
  std::ranges::shuffle(blocks, std::mt19937{1});
  for (const address b : blocks) ASSERT_TRUE(a.free(b));
  const std::size_t reserved = p->stats().reserved_bytes;
  EXPECT_EQ(p->cached.trim(0), reserved);
  EXPECT_EQ(p->stats().reserved_bytes, 0U);
}

TEST_P(Pressure, ManyLiveBlocksAreReusedAndLeaveNothingBehind) {
  const auto p = make();
  client a{*p};
  std::vector<address> blocks(100);
  for (address& b : blocks) b = a.allocate(20 * KiB);
  const std::size_t reserved = p->stats().reserved_bytes;
  for (std::size_t i = 0; i < 1000; ++i) {
    address& b = blocks[i * 7 % blocks.size()];
    ASSERT_TRUE(a.free(b));
    ASSERT_FALSE(a.free(b));
    b = a.allocate(20 * KiB);
  }
  EXPECT_EQ(p->stats().reserved_bytes, reserved);
  EXPECT_EQ(a.queue->calls(), 0);
  for (const address b : blocks) a.free(b);
  EXPECT_EQ(p->stats().pending_bytes, 0U);
}

TEST_P(Pressure, ReservingAheadSavesEveryLaterDriverCall) {
  const auto p = make();
  EXPECT_EQ(p->cached.reserve(512 * MiB), 0U);
  const std::uint64_t calls = p->stats().driver_calls();
  client a{*p};
  for (std::size_t i = 1; i <= 20; ++i) a.allocate(i * MiB), a.cycle(3 * i * MiB);
  EXPECT_EQ(p->stats().driver_calls(), calls);
}

TEST_P(Pressure, IdleMemoryAboveTheThresholdIsReleased) {
  const auto p = make({.release_threshold = 8 * MiB});
  client a{*p};
  for (const address b : {a.allocate(8 * MiB), a.allocate(8 * MiB), a.allocate(8 * MiB)}) a.free(b);
  a.queue->stalled = true;
  p->cached.release_surplus();
  EXPECT_EQ(p->stats().reserved_bytes, 24 * MiB);
  a.queue->stalled = false;
  p->cached.release_surplus();
  EXPECT_EQ(p->stats().reserved_bytes, 8 * MiB);
}

TEST_P(Pressure, ABlockGrowsAndShrinksInPlaceWhereItCan) {
  const auto p = make();
  client a{*p};
  const address b = a.allocate(KiB);
  EXPECT_TRUE(p->live.resize(a.queue, b, 8 * KiB, false));
  EXPECT_TRUE(p->live.resize(a.queue, b, 2 * KiB, false));
  EXPECT_EQ(a.allocate(KiB), b + 2 * KiB);
  EXPECT_FALSE(p->live.resize(a.queue, b, 4 * KiB, false));
  EXPECT_EQ(p->stats().live_bytes, 3 * KiB);
}

TEST_P(Pressure, ThePoolGetsAllThatOtherProcessesLeaveOfACard) {
  for (const std::size_t left : {3 * GiB, 41 * GiB, 60 * GiB}) {
    const auto p =
        make({.capacity = std::make_shared<budget>(80 * GiB), .most_allowance = unlimited},
             {.capacity = left + 10 * MiB});
    client a{*p};
    while (p->try_allocate(a.own, {256 * MiB}) != 0) {
    }
    EXPECT_EQ(p->stats().live_bytes, left);
  }
}

TEST(Slabs, GrowthBacksOffToTheExactSize) {
  const std::size_t exact = 5 * MiB + granule;
  const auto p = simulated_pool({}, {.refuses = [&](std::size_t bytes) { return bytes > exact; }});
  client{*p}.allocate(exact);
  EXPECT_EQ(p->stats().reserved_bytes, exact);

  const auto small = simulated_pool({}, {.capacity = 7 * MiB});
  client a{*small};
  a.allocate(4 * MiB);
  EXPECT_NE(a.allocate(3 * MiB), 0U);
}

TEST(Slabs, TheDevicesLimitForOneAllocationIsNamed) {
  const auto p = simulated_pool({}, driver_profile::named("level-zero"));
  expect_error<out_of_memory>([&] { return client{*p}.allocate(5 * GiB); },
                              {"limit for one allocation is 4 GiB"});
}

TEST(Slabs, BlocksAreAlignedThoughTheDriverMisaligns) {
  const auto p = simulated_pool({}, {.misalignment = 8});
  client a{*p};
  for (std::size_t alignment = 1; alignment <= 16 * MiB; alignment *= 2) {
    EXPECT_EQ(a.allocate(2 * MiB, alignment) % std::max(alignment, granule), 0U);
  }
}

TEST(Slabs, AnErrorSuggestsVirtualBackingOnlyWhereItWouldHelp) {
  const auto fragment_and_ask = [](const std::shared_ptr<suballocator>& p,
                                   std::size_t bytes) -> std::string {
    client a{*p};
    EXPECT_EQ(p->cached.reserve(12 * MiB), 0U);
    const address low = a.allocate(4 * MiB);
    a.allocate(4 * MiB);
    a.free(low);
    try {
      a.allocate(bytes);
      return "served";
    } catch (const out_of_memory& failure) {
      return std::string_view{failure.what()}.find("CISTERN_BACKING=virtual") != std::string::npos
                 ? "hint"
                 : "no hint";
    }
  };
  EXPECT_EQ(fragment_and_ask(simulated_pool({.budget = 12 * MiB}), 8 * MiB), "hint");
  EXPECT_EQ(fragment_and_ask(simulated_pool({.budget = 12 * MiB}), 10 * MiB), "no hint");
  EXPECT_EQ(fragment_and_ask(simulated_pool({.budget = 12 * MiB}, {.can_map = false}), 8 * MiB),
            "no hint");
  EXPECT_EQ(
      fragment_and_ask(simulated_pool({.virtual_backing = true, .budget = 12 * MiB}), 8 * MiB),
      "served");
}

TEST(Slabs, AWorkloadThatNeverDrainsStillComesToRest) {
  const auto p = simulated_pool();
  client a{*p};
  a.allocate(100 * MiB);
  std::uint64_t calls = 0;
  for (int round = 0; round < 40; ++round) {
    calls = p->stats().driver_calls();
    std::mt19937_64 random{1};
    std::vector<address> live(8);
    for (int i = 0; i < 500; ++i) {
      address& slot = live[random() % live.size()];
      a.free(slot);
      slot = a.allocate(1 + random() % (GiB >> random() % 8));
    }
    for (const address b : live) a.free(b);
  }
  EXPECT_EQ(p->stats().driver_calls(), calls);
}

TEST(Slabs, QueuesThatShareAWorkloadComeToRest) {
  const auto p = simulated_pool();
  std::array clients{client{*p}, client{*p}};
  std::uint64_t calls = 0;
  for (int round = 0; round < 30; ++round) {
    calls = p->stats().driver_calls();
    const address kept = clients[0].allocate(KiB);
    for (client& c : clients) {
      const address small = c.allocate(KiB);
      for (const std::size_t bytes : {300 * MiB, 20 * MiB, 500 * MiB}) c.cycle(bytes);
      c.free(small);
    }
    clients[0].free(kept);
  }
  EXPECT_EQ(p->stats().driver_calls(), calls);
}

TEST(VirtualBacking, HolesAreJoinedWhenTheBudgetHasNoRoomToGrow) {
  const auto p = simulated_pool({.virtual_backing = true, .budget = 256 * MiB});
  client a{*p};
  std::vector<address> blocks(8);
  for (address& b : blocks) b = a.allocate(32 * MiB);
  for (std::size_t i = 0; i < blocks.size(); i += 2) a.free(blocks[i]);
  const address joined = a.cycle(128 * MiB);
  const auto calls = p->stats().driver_calls();
  EXPECT_EQ(a.allocate(128 * MiB), joined);
  EXPECT_EQ(p->stats().driver_calls(), calls) << "the same holes are joined again for nothing";
  EXPECT_EQ(p->live.find(joined + 100 * MiB), (range{joined, 128 * MiB}));
  EXPECT_EQ(p->stats().live_blocks, 5U);
}

TEST(VirtualBacking, AnErrorNamesTheBudgetWhenRoundingMeetsIt) {
  const auto p = simulated_pool({.virtual_backing = true, .budget = 5'000'000});
  client a{*p};
  a.allocate(4 * MiB);
  expect_error<out_of_memory>([&] { return a.allocate(256); }, {"raise the budget"});
}

TEST_P(Pressure, APoolsEndWaitsForEveryQueueThoughOneFails) {
  auto p = make();
  std::array clients{client{*p}, client{*p}, client{*p}};
  for (client& c : clients) c.queue->stalled = true, c.allocate(MiB);
  clients[1].queue->recording = true;
  testing::internal::CaptureStderr();
  p.reset();
  EXPECT_NE(testing::internal::GetCapturedStderr().find("graph"), std::string::npos);
  EXPECT_TRUE(clients[0].queue->host_waits == 1 && clients[2].queue->host_waits == 1);
}

TEST(Statistics, ThePeakIsExactAcrossQueuesOfOneThread) {
  const auto p = simulated_pool();
  std::array clients{client{*p}, client{*p}, client{*p}};
  std::mt19937_64 random{1};
  std::vector<std::pair<address, std::size_t>> slots(16);
  std::size_t live = 0;
  std::size_t peak = 0;
  for (int i = 0; i < 5000; ++i) {
    auto& [start, bytes] = slots[random() % slots.size()];
    clients[random() % 3].free(start);
    live -= std::exchange(bytes, 1 + random() % 10'000);
    start = clients[random() % 3].allocate(bytes);
    peak = std::max(peak, live += bytes);
  }
  EXPECT_EQ(p->stats().peak_live_bytes, peak);
  EXPECT_EQ(p->stats().allocations, 5000U);
}

}  // namespace
}  // namespace cistern::core
