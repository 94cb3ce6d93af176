// What the users of Intel's GPUs report, on the stand-in driver, for each of its cards. Where the
// harm is silent, a test first shows that plain SYCL suffers it.
#include "base/environment.hpp"
#include "base/finally.hpp"
#include "device/fixture.hpp"
#include "devices/simulated/level_zero_rules.hpp"
#include "stand_in_level_zero/controls.hpp"

namespace cistern::cli {
namespace {

namespace rules = simulated::level_zero;
using core::GiB;

// Memory that the program takes from SYCL itself.
std::shared_ptr<void> malloc_device(core::context_api& in, std::size_t bytes) {
  core::memory_source& driver = in.source(kind::device);
  const core::range taken{driver.allocate(bytes, core::granule), bytes};
  if (taken.start == 0) return nullptr;
  return {core::pointer_to(taken.start), [&driver, taken](void*) { driver.release(taken); }};
}

class LevelZero : public on_device {
protected:
  void TearDown() override {
    driver.held_by_other_processes = 0;
    on_device::TearDown();
  }

  static auto take(const std::shared_ptr<engine::resource>& from, const queue& by,
                   std::size_t bytes) {
    return std::make_unique<array<std::byte>>(by, *from, bytes);
  }

  // Returns how many blocks of 1 GiB the pool gave before it ran out.
  std::size_t fill_up(backing from, const std::string& reason) {
    const auto pool = plain_pool({}, from);
    std::deque<array<std::byte>> blocks;
    expect_error<out_of_memory>(
        [&] {
          for (;;) blocks.emplace_back(q, *pool, GiB);
        },
        {reason});
    most_paged = std::max(most_paged, driver.paged_bytes.load());
    return blocks.size();
  }

  stand_in_controls& driver = stand_in_level_zero;
  const rules::card model = *std::ranges::find(
      rules::cards, core::process_variable("STAND_IN_CARD").value_or(""), &rules::card::name);
  const std::size_t total = on.info.memory_bytes;
  device_state& other_card =
      engine::process::get().open(*engine::process::get().hardware.through_sycl().devices.back());
  std::size_t most_paged = 0;
};

// This comes first, since the figure must never have changed.
TEST_F(LevelZero, AFigureOfNothingFreeThatNeverChangesRefusesNothing) {
  driver.reports_nothing_free = true;
  const core::finally reset{[&] { driver.reports_nothing_free = false; }};
  for (const backing from : {backing::slabs, backing::virtual_memory})
    EXPECT_NO_THROW(take(plain_pool({}, from), q, 64 * MiB));
  EXPECT_EQ(on.free_bytes(), std::nullopt);
}

TEST_F(LevelZero, FreeMemoryIsUnknownOrLeavesOutWhatThePoolsHold) {
  const auto pool = plain_pool();
  const array<std::byte> block{q, *pool, 3 * GiB};
  if (model.reports == rules::free_memory::unknown) {
    EXPECT_EQ(on.free_bytes(), std::nullopt);
    return;
  }
  EXPECT_EQ(on.api.free_bytes() == total, model.reports == rules::free_memory::always_all);
  EXPECT_LE(on.free_bytes(), total - 3 * GiB);
  EXPECT_GT(on.free_bytes(), total - 4 * GiB);
}

TEST_F(LevelZero, ThePoolsStopAtTheCardsSizeAlthoughTheDriverWouldPage) {
  {
    std::vector<std::shared_ptr<void>> plain;
    while (plain.size() <= total / GiB) plain.push_back(malloc_device(q->home->api, GiB));
    ASSERT_TRUE(plain.back() != nullptr && driver.paged_bytes >= GiB);
  }
  for (const backing from : {backing::slabs, backing::virtual_memory})
    EXPECT_GE(fill_up(from, "out of memory"), total / GiB - 1);
  EXPECT_LE(most_paged, 4 * MiB);  // the runtime's own
}

// A card that cannot say what is free is taken to be Cistern's alone.
TEST_F(LevelZero, ThePoolsLeaveRoomForOtherProcessesWhereTheDriverTellsOfThem) {
  driver.held_by_other_processes = total - 5 * GiB - GiB / 2;
  for (const backing from : {backing::slabs, backing::virtual_memory}) {
    if (model.reports == rules::free_memory::right) {
      EXPECT_EQ(fill_up(from, "of the card is free"), 5U);
      EXPECT_LE(most_paged, 256 * MiB);  // what earlier tests may have left in the driver's cache
    } else {
      EXPECT_GE(fill_up(from, "out of memory"), total / GiB - 1);
    }
  }
}

TEST_F(LevelZero, ABlockAboveTheLimitForOneAllocationIsRefusedWithThatReason) {
  for (const backing from : {backing::slabs, backing::virtual_memory}) {
    const auto pool = plain_pool({}, from);
    expect_error<out_of_memory>([&] { return take(pool, q, model.reported_largest + GiB); },
                                {"limit for one allocation"});
    EXPECT_NO_THROW(take(pool, q, std::min(model.true_largest, 19 * GiB - 2 * MiB)));
  }
  const auto slabs = plain_pool();
  if (model.true_largest == model.reported_largest) {
    EXPECT_NO_THROW(take(slabs, q, model.reported_largest));
    return;
  }
  expect_error<out_of_memory>([&] { return take(slabs, q, model.true_largest + GiB); },
                              {"limits one allocation to less"});
  EXPECT_EQ(slabs->stats().reserved_bytes, 0U);
}

TEST_F(LevelZero, APoolIsReservedInSlabsBelowTheLimitThatTheDriverHides) {
  const auto pool = plain_pool();
  EXPECT_EQ(pool->blocks().cached.reserve(total - GiB), 0U);
}

TEST_F(LevelZero, PinnedSlabsStayWithinTheSizeWhoseCopiesOverlapKernels) {
  const auto pool = make_pool(on, {.caching = true, .check = false}, kind::pinned);
  ASSERT_EQ(pool->blocks().cached.reserve(3 * GiB), 0U);
  EXPECT_LE(driver.largest_pinned_allocation, 2 * GiB);
}

TEST_F(LevelZero, CisternsOwnContextKeepsACardsMemoryOutOfTheHosts) {
  const std::size_t before = driver.mirrored_bytes;
  const array<word> block{q, 16 * MiB};
  EXPECT_EQ(driver.mirrored_bytes, before);
  const auto usual = on.api.open(false);
  const auto plain = malloc_device(*usual, 64 * MiB);
  EXPECT_EQ(driver.mirrored_bytes - before, model.mirrors_in_host_memory ? 64 * MiB : 0);
}

TEST_F(LevelZero, ThePoolsOfEveryContextOnACardAreCountedAndTrimmedTogether) {
  const queue theirs = queue_state::create(on.context_for(on.api.open(false)), {});
  ASSERT_NE(theirs->home, q->home);
  {
    const array<word> block{theirs, 16 * MiB};
    EXPECT_EQ(on.memory.stats(kind::device).live_bytes, 64 * MiB);
  }
  on.memory.trim(kind::device, 0);
  EXPECT_EQ(on.memory.stats(kind::device).reserved_bytes, 0U);
}

// In Cistern's own contexts and in one of all cards, from either end, pooled or not.
TEST_F(LevelZero, ACopyBetweenCardsArrivesWholeAlthoughTheDriversWouldNot) {
  const std::vector<word> sent = counting(MiB + 3, 1);
  const std::size_t bytes = sent.size() * sizeof(word);
  for (const bool own_contexts : {true, false}) {
    const auto queue_on = [&](device_state& d) {
      return queue_state::create(own_contexts ? d.home() : d.context_for(d.api.open(false)), {});
    };
    const queue here = queue_on(on);
    const queue there = queue_on(other_card);
    const array<word> pooled{here, sent.size()};
    const array<word> to{there, sent.size()};
    const auto plain = malloc_device(here->home->api, bytes);
    for (const region from : {part_of(pooled, sent.size()), region{plain.get(), bytes}}) {
      engine::copy(*here, {part_of(sent, sent.size()), from}, nullptr, engine::completion::all);
      runtime.copy(*there, to.data(), from.start, bytes, true);
      ASSERT_EQ(to.to_vector() != sent, model.corrupts_peer_copies);
      for (const queue& by : {here, there}) {
        to.fill(0)->wait();
        engine::copy(*by, {from, to}, nullptr, engine::completion::later);
        by->synchronize();
        EXPECT_TRUE(to.to_vector() == sent);
      }
      const std::array<engine::piece, 1> batch{{{from, to}}};
      expect_error<context_mismatch>([&] { engine::copy_batch(*there, batch, nullptr); },
                                     {"only a plain copy"});
    }
  }
}

TEST_F(LevelZero, HolesAreNotJoinedByASecondMapping) {
  const auto pages = plain_pool(128 * MiB, backing::virtual_memory);
  std::vector<std::unique_ptr<array<std::byte>>> blocks;
  while (blocks.size() < 7) blocks.push_back(take(pages, q, 16 * MiB));
  for (const int hole : {1, 3, 5}) blocks[hole].reset();
  const array<word> joined{q, *pages, 12 * MiB};
  write(*q, joined.data(), joined.size(), 9);
  EXPECT_TRUE(joined.get(0) == 9 && joined.get(joined.size() - 1) == 9);
}

}  // namespace
}  // namespace cistern::cli
