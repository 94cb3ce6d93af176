// Whole runs: what fits, and what comes to rest.
#include "trace/fit.hpp"

#include <random>

#include "support/fixtures.hpp"
#include "trace/builder.hpp"
#include "trace/read/reader.hpp"

namespace cistern::core {
namespace {

class Fit : public testing::TestWithParam<bool> {
protected:
  static bool fits_in(const trace& t, std::size_t budget) {
    return fits(t, {.virtual_backing = GetParam(), .budget = budget}, 4);
  }

  // A large block is freed, smaller ones come, and then the large one again.
  static trace around(std::size_t large, std::size_t count, std::size_t small) {
    trace_builder b;
    b.free(b.allocate(large));
    for (std::size_t i = 0; i < count; ++i) b.allocate(small);
    b.allocate(large);
    return std::move(b).finish();
  }

  // Sizes spread evenly over their orders of magnitude. Some blocks last, and most do not.
  static trace generated(std::uint64_t seed, std::size_t queues = 1, std::size_t steps = 300) {
    std::mt19937_64 random{seed};
    trace_builder b;
    std::vector<std::pair<std::uint32_t, std::uint16_t>> live;
    const std::size_t most_live = 4 + random() % 40;
    for (std::size_t i = 0; i < steps; ++i) {
      const auto q = static_cast<std::uint16_t>(i / 7 % queues);
      const std::size_t any = random();
      live.emplace_back(b.allocate(1 + any % (256 * MiB >> random() % 12), q), q);
      while (live.size() > most_live || (!live.empty() && random() % 3 == 0)) {
        const std::size_t from_end = random() % 4 != 0 ? random() % 3 : random();
        const auto victim = live.end() - 1 - static_cast<long>(from_end % live.size());
        b.free(victim->first, victim->second);
        live.erase(victim);
      }
    }
    return std::move(b).finish();
  }
};

INSTANTIATE_TEST_SUITE_P(, Fit, testing::Bool(),
                         [](const auto& p) { return p.param ? "Virtual" : "Slabs"; });

TEST_P(Fit, SmallBlocksDoNotPinAHugeIdleSlab) {
  for (std::size_t budget = 1100 * MiB; budget < 8 * GiB; budget += 100 * MiB)
    EXPECT_TRUE(fits_in(around(GiB, 1, 10'000), budget)) << budget / MiB;
  EXPECT_TRUE(fits_in(around(11 * GiB, 30, 16 * MiB), 16 * GiB));
}

TEST_P(Fit, ManyBlocksOfOneSizeFitATenthMoreThanTheirSum) {
  for (std::size_t size = 3 * MiB; size < 20 * MiB; size += 2 * MiB) {
    trace_builder b;
    for (std::size_t sum = 0; sum < 4 * GiB; sum += size) b.allocate(size);
    const trace t = std::move(b).finish();
    EXPECT_TRUE(fits_in(t, t.peak_live_bytes / 10 * 11)) << size / MiB;
  }
}

TEST_P(Fit, SmallResultsDoNotPinTheMemoryOfLargeTemporaries) {
  const auto program = [](std::size_t result, std::size_t temporary, std::uint16_t queue,
                          bool after_a_huge_block = true) {
    trace_builder b;
    if (after_a_huge_block) b.allocate(20 * temporary);
    std::vector<std::uint32_t> temporaries(227);
    for (std::uint32_t& t : temporaries) {
      t = b.allocate(temporary, queue);
      b.allocate(result, queue);
    }
    for (const std::uint32_t t : temporaries) b.free(t, queue);
    for (int i = 0; i < 7; ++i) b.allocate(32 * temporary, queue);
    return std::move(b).finish();
  };
  const trace plain = program(MiB, 8 * MiB, 0, false);
  EXPECT_TRUE(fits_in(plain, plain.peak_live_bytes / 10 * 11));
  for (const auto& [result, temporary] : {std::pair{MiB, 8 * MiB},
                                          {3 * MiB, 8 * MiB},
                                          {1536 * KiB, 8500 * KiB},
                                          {4 * MiB, 200 * MiB}}) {
    for (const std::uint16_t queue : std::array<std::uint16_t, 2>{0, 1}) {
      const trace t = program(result, temporary, queue);
      EXPECT_TRUE(fits_in(t, t.peak_live_bytes / 10 * (result <= MiB ? 11 : 13)))
          << result << " among " << temporary << " on queue " << queue;
    }
  }
}

TEST_P(Fit, ThePrintedBudgetIsTheSmallestThoughItIsFarAboveThePeak) {
  for (const std::size_t count : {200U, 230U, 260U}) {
    trace_builder b;
    std::vector<std::uint32_t> blocks(count);
    for (std::uint32_t& block : blocks) block = b.allocate(MiB);
    for (std::size_t i = 0; i < count; i += 2) b.free(blocks[i]);
    b.allocate(count * MiB / 2);
    const trace t = std::move(b).finish();
    const std::size_t least = smallest_budget(t, {.virtual_backing = GetParam()}).budget.value();
    EXPECT_FALSE(fits_in(t, least / 100 * 99)) << count;
  }
}

TEST_P(Fit, WhatAProgramReservesWithNoBudgetIsEnoughAsOne) {
  for (std::size_t size = 1000; size < GiB; size *= 3) {
    for (const int count : {1, 2, 3, 100}) {
      trace_builder b;
      for (int i = 0; i < count; ++i) b.allocate(size);
      const trace t = std::move(b).finish();
      const fit least = smallest_budget(t, {.virtual_backing = GetParam()});
      EXPECT_TRUE(fits_in(t, least.peak_reserved_bytes)) << count << " of " << size;
      EXPECT_LE(least.budget, least.peak_reserved_bytes) << count << " of " << size;
    }
  }
}

TEST_P(Fit, SharedMemoryAloneNeedsNoPageOfTheDevice) {
  trace_builder b;
  b.allocate(676 * KiB, 0, granule, kind::shared);
  EXPECT_LT(smallest_budget(std::move(b).finish(), {.virtual_backing = GetParam()}).budget,
            700 * KiB);
}

TEST_P(Fit, ThreeBlocksFitEveryBudgetFromTheirPeakUp) {
  const temporary_file file{
      "id,lower,upper,size\n0,0,1,52428800\n1,0,4,10485760\n2,2,3,70254592\n"};
  const trace t = read_recording(file.path).devices[0];
  for (std::size_t budget = 80; budget <= 400; ++budget)
    EXPECT_TRUE(fits_in(t, budget * MiB)) << budget;
}

// The bounds, and the programs that they hold for, are those of docs/configuration.md, "Budgets".
TEST_P(Fit, EveryBudgetAboveTheStatedBoundFits) {
  for (std::uint64_t seed = 1; seed <= count_variable("CISTERN_FIT_SEEDS").value_or(20); ++seed) {
    const trace t = generated(seed);
    const std::size_t bound = GetParam() ? t.peak_live_bytes / 4 * 5 : t.peak_live_bytes * 2;
    for (std::size_t budget = bound; budget < 8 * t.peak_live_bytes; budget += budget / 8)
      ASSERT_TRUE(fits_in(t, budget))
          << "seed " << seed << ", " << budget * 100 / t.peak_live_bytes << '%';
  }
}

TEST_P(Fit, ARealTraceComesToRestAndFitsTheBudgetThatIsPrinted) {
  const trace t = read_recording(CISTERN_SOURCE_DIR "/traces/sparse_solvers.csv.gz").devices[0];
  EXPECT_EQ(simulate(t, {.virtual_backing = GetParam()}).driver_calls.back(), 0U);
  const fit least = smallest_budget(t, {.virtual_backing = GetParam()});
  EXPECT_TRUE(fits_in(t, parse_size(format_size(least.budget.value()))));
  EXPECT_LE(least.budget, least.peak_reserved_bytes);
  EXPECT_FALSE(fits_in(t, t.peak_live_bytes - 1));
}

TEST_P(Fit, ABusyDeviceNeedsHardlyMoreThanAnIdleOne) {
  const trace t = read_recording(CISTERN_SOURCE_DIR "/traces/kokkos_particles.csv.gz").devices[0];
  const std::size_t budget =
      smallest_budget(t, {.virtual_backing = GetParam()}).budget.value() / 100 * 105;
  for (const std::uint64_t lag : {10U, 1000U})
    EXPECT_TRUE(fits(t, {.virtual_backing = GetParam(), .budget = budget, .lag = lag}, 4)) << lag;
}

TEST_P(Fit, BlocksThatKeepGrowingDoNotFillALimitOfFiveTimesTheirPeak) {
  const trace t = read_recording(CISTERN_SOURCE_DIR "/traces/kokkos_particles.csv.gz").devices[0];
  const simulation_options options{.virtual_backing = GetParam(), .budget = 5 * t.peak_live_bytes};
  EXPECT_LT(simulate(t, options).footprint(), 2);
}

TEST_P(Fit, TheFootprintOnTenQueuesLevelsOff) {
  const trace t = generated(3, 10, 2000);
  const auto after = [&](unsigned passes) {
    return simulate(t, {.virtual_backing = GetParam()}, {.passes = passes}).peak_reserved_bytes;
  };
  EXPECT_LT(after(48), after(24) / 100 * 103);
}

TEST_P(Fit, QueuesHoardNothing) {
  trace_builder b;
  for (std::uint16_t q = 0; q < 512; ++q) b.allocate(58 * KiB, q);
  const trace many = std::move(b).finish();
  EXPECT_LT(simulate(many, {.virtual_backing = GetParam()}).footprint(), 1.5);

  trace_builder c;
  for (std::uint16_t q = 0; q < 100; ++q) c.allocate(2 * MiB, q), c.allocate(100 * KiB, q);
  c.allocate(MiB);
  EXPECT_TRUE(fits_in(std::move(c).finish(), 300 * MiB));
}

TEST(BlocksThatAreSlabs, DoNotPileUpAsSizesChange) {
  const auto p = simulated_pool({.shared_slabs = false});
  queue_heap& h = p->open_heap(nullptr, false);
  for (std::size_t size = granule; size <= 16 * granule; size += granule) {
    std::vector<address> blocks(500);
    for (address& start : blocks) start = p->try_allocate(h, {size});
    for (const address start : blocks) p->live.deallocate_idle(start);
  }
  EXPECT_LT(p->stats().peak_reserved_bytes, 2 * p->stats().peak_live_bytes);
}

TEST(Failure, IsExplainedByReplaying) {
  const temporary_file file{
      "Action,Pointer,Size\nallocate,0x1,41943040\nallocate,0x2,41943040\nfree,0x1,0\nallocate "
      "failure,0,52428800\n"};
  const trace t = read_recording(file.path).devices[0];
  const failure_analysis a = analyse(t, t.failures.at(0));
  EXPECT_EQ(a.live_bytes, 40 * MiB);
  EXPECT_GE(a.fragmented_bytes, 40 * MiB);
  EXPECT_TRUE(a.slabs_budget > 90 * MiB && a.virtual_budget > 90 * MiB &&
              a.virtual_budget < 100 * MiB);
  EXPECT_EQ(with_failures_granted(t)->peak_budgeted_bytes, 90 * MiB);
}

}  // namespace
}  // namespace cistern::core
