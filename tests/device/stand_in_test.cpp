// What needs several cards, or a driver that fails on request.
#include "device/cuda_fixture.hpp"
#include "stand_in_cuda/controls.hpp"

namespace cistern::cli {
namespace {

#define CONTROL(name) (reinterpret_cast<decltype(&(name))>(on_cuda::driver_symbol(#name)))

constexpr int invalid_value = 1;
constexpr int no_memory = 2;

class StandIn : public on_driver {
protected:
  void SetUp() override {
    if (CONTROL(stand_in_fail) == nullptr) GTEST_SKIP() << "this is not the stand-in driver";
    on_driver::SetUp();
  }
  static device_state& card_number(int ordinal) {
    return engine::process::get().open(fmt::format("driver:{}", ordinal));
  }
};

// The third card is left to this test.
TEST_F(StandIn, OnlyTheCardsThatAreUsedAreOpened) {
  EXPECT_EQ(engine::process::get().hardware.preferred().list().size(), 3U);
  const auto pages = plain_pool({}, backing::virtual_memory);
  const array<word> block{q, *pages, MiB};
  EXPECT_FALSE(CONTROL(stand_in_is_open)(2));
  make_queue(card_number(2));
  EXPECT_TRUE(CONTROL(stand_in_is_open)(2));
  EXPECT_FALSE(engine::process::get().hardware.has_started_sycl());
}

TEST_F(StandIn, OnlyPeersWithAPathReachVirtualMemory) {
  const auto pages = plain_pool({}, backing::virtual_memory);
  const array<word> block{q, *pages, MiB};
  const auto reaches = [&](int ordinal) {
    return CONTROL(stand_in_can_reach)(ordinal, block.data());
  };
  EXPECT_TRUE(reaches(0) && reaches(1) && !reaches(2));
}

TEST_F(StandIn, AFailedMappingIsNamedAndUndoneAndOnlyAShortageIsCalledOne) {
  const auto pages = plain_pool(512 * MiB, backing::virtual_memory);
  const std::size_t before = *on.free_bytes();
  for (const char* function : {"cuMemCreate", "cuMemMap", "cuMemSetAccess"}) {
    CONTROL(stand_in_fail)(function, invalid_value, 2);  // the third unit of many
    expect_error<driver_error>([&] { return engine::allocate(*pages, *q, 400 * MiB, {}); },
                               {function, "CUDA_ERROR_INVALID_VALUE"});
    EXPECT_TRUE(on.free_bytes() == before && pages->stats().reserved_bytes == 0) << function;

    CONTROL(stand_in_fail)(function, no_memory, 2);  // the pool then makes room, and tries again
    engine::deallocate(*q, engine::allocate(*pages, *q, 400 * MiB, {}));
    pages->trim(0);
    EXPECT_EQ(on.free_bytes(), before) << function;
  }
}

TEST_F(StandIn, AFailureToJoinHolesOrToWakeLosesNothing) {
  const auto pages = plain_pool(128 * MiB, backing::virtual_memory);
  std::map<word, array<word>> blocks;
  for (word i = 0; i < 7; ++i) blocks.try_emplace(i, q, *pages, 4 * MiB).first->second.fill(i);
  std::erase_if(blocks, [](const auto& block) { return block.first % 2 != 0; });
  CONTROL(stand_in_fail)("cuMemRetainAllocationHandle", invalid_value, 1);
  EXPECT_THROW((array<word>{q, *pages, 12 * MiB}), driver_error);
  blocks.try_emplace(9, q, *pages, 12 * MiB).first->second.fill(9);

  pages->sleep.suspend();
  CONTROL(stand_in_fail)("cuMemSetAccess", invalid_value, 3);
  EXPECT_THROW(pages->sleep.resume(), driver_error);
  pages->sleep.resume();
  for (const auto& [value, block] : blocks) EXPECT_EQ(block.get(block.size() - 1), value);

  blocks.clear();
  const std::size_t held = pages->stats().reserved_bytes;
  EXPECT_EQ(pages->trim(0), held);
}

TEST_F(StandIn, AFailedAllocationIsNoShortageUnlessTheDriverSaysSo) {
  const auto blocks = plain_pool();
  CONTROL(stand_in_fail)("cuMemAlloc_v2", invalid_value, 0);
  expect_error<driver_error>([&] { return engine::allocate(*blocks, *q, MiB, {}); },
                             {"cuMemAlloc"});
  EXPECT_EQ((array<word>{q, *blocks, MiB}.size()), MiB);
}

TEST_F(StandIn, PinnedMemoryComesFromTheDriverIfItWillNotPinARange) {
  CONTROL(stand_in_fail)("cuMemHostRegister_v2", invalid_value, 0);
  const auto pinned = make_pool(on, {}, kind::pinned);
  const array<word> block{q, *pinned, MiB};
  EXPECT_EQ(card().classify(block.data()), kind::pinned);
}

TEST_F(StandIn, CardsHaveTheirOwnBudgetsAndStreamsAndCanCopyToEachOther) {
  const queue far = make_queue(card_number(1));
  card_number(1).set_budget(8 * MiB);
  const array<word> here{q, 4 * MiB};
  const array<word> there{far, MiB};
  EXPECT_THROW((array<word>{far, 4 * MiB}), out_of_memory);
  card_number(1).set_budget({});

  stall(*q);
  write(*q, here.data(), MiB, 6);
  copy(*far, part_of(here, MiB), there);
  EXPECT_EQ(there.get(MiB - 1), 6U);
  expect_error<context_mismatch>([&] { return over(far->native()); }, {"CUDA device 1"});

  void* block = nullptr;
  require_success(
      cistern_stream_allocate(far->native(), CISTERN_KIND_DEVICE, 8, nullptr, nullptr, 0, &block));
  EXPECT_EQ(engine::lookup(block)->pool->device.facts.ordinal, 1);
  require_success(cistern_stream_deallocate(far->native(), block));
}

// The second card has a path to the first, and the third has none.
TEST_F(StandIn, ACopyBetweenCardsGoesDirectlyOnlyWhereThereIsAPathAndNeverHoldsTheHost) {
  for (const int ordinal : {1, 2}) {
    const queue far = make_queue(card_number(ordinal));
    for (const backing from : {backing::slabs, backing::virtual_memory}) {
      for (const queue& by : {other, far}) {
        const auto near_pool = plain_pool({}, from);
        const auto far_pool = make_pool(card_number(ordinal), {.backing = from, .check = false});
        const array<word> here{q, *near_pool, MiB};
        const array<word> there{far, *far_pool, MiB};
        const std::size_t before = CONTROL(stand_in_peer_bytes)();
        stall(*q);
        write(*q, here.data(), MiB, 6);
        engine::copy(*by, {here, there}, nullptr, engine::completion::later);
        EXPECT_FALSE(q->stream->is_idle());
        far->follow(*by);
        EXPECT_TRUE(there.to_vector() == std::vector<word>(MiB, 6));
        EXPECT_EQ(CONTROL(stand_in_peer_bytes)() - before, ordinal == 1 ? 4 * MiB : 0);
      }
    }
  }
}

TEST_F(StandIn, AQueueCopiesBetweenTheHostAndACardThatItCannotReach) {
  const queue far = make_queue(card_number(2));
  const array<word> there{far, KiB};
  const array<word> pinned{q, KiB, kind::pinned};
  copy(*q, part_of(counting(KiB), KiB), there);
  engine::copy(*q, {there, pinned}, nullptr, engine::completion::later);
  EXPECT_EQ(pinned.to_vector(), counting(KiB));
}

TEST_F(StandIn, ARingThatCannotBePinnedStillCarriesTheData) {
  const queue far = make_queue(card_number(2));
  const array<word> here{q, MiB};
  const array<word> there{far, MiB};
  copy(*q, part_of(counting(MiB), MiB), here);
  q->home->trim();
  CONTROL(stand_in_fail)("cuMemHostRegister_v2", no_memory, 0);
  engine::copy(*far, {here, there}, nullptr, engine::completion::later);
  EXPECT_TRUE(there.to_vector() == counting(MiB));
  q->home->trim();
}

TEST_F(StandIn, ARelayThatFailsHalfWayLeavesNothingInFlight) {
  const queue far = make_queue(card_number(2));
  const array<word> here{q, MiB};
  const array<word> there{far, MiB};
  CONTROL(stand_in_fail)("cuMemcpyAsync", invalid_value, 5);
  stall(*q);
  EXPECT_THROW(engine::copy(*q, {here, there}, nullptr, engine::completion::later), driver_error);
  EXPECT_TRUE(far->home->service_queue(engine::context_state::service::inbound).stream->is_idle());
}

TEST_F(StandIn, AQueueOfAnotherCardHoldsTheBlocksThatItDeclares) {
  const queue far = make_queue(card_number(1));
  const array<word> seen{far, 1};
  const auto tight = plain_pool(2 * MiB);
  {
    const array<word> block{q, *tight, MiB / 2};
    block.fill(6);
    engine::used_on(*far, block.data());
    far->follow(*q);
    runtime.copy(*far, seen.data(), block.data(), sizeof(word), false);
  }
  const array<word> next{q, *tight, MiB / 2};
  next.fill(7)->wait();
  EXPECT_EQ(seen.get(0), 6U);
}

// Each of these runs in a new process, which has opened no card.
class StandInAlone : public testing::Test {
protected:
  void SetUp() override {
    if (CONTROL(stand_in_fail) == nullptr) GTEST_SKIP() << "this is not the stand-in driver";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }
};

TEST_F(StandInAlone, ARankOpensOnlyItsOwnCard) {
  const auto open_cards = [] {
    const queue q = make_queue(engine::process::get().open("gpu:rank", 4));
    const auto pages = make_pool(q->home->device, {.backing = backing::virtual_memory});
    array<word>{q, *pages, MiB}.fill(1)->wait();
    const auto is_open = CONTROL(stand_in_is_open);
    fmt::print(stderr, "open: {} {} {}\n", is_open(0), is_open(1), is_open(2));
  };
  EXPECT_EXIT((open_cards(), std::exit(0)), testing::ExitedWithCode(0), "open: false true false");
}

TEST_F(StandInAlone, PeerAccessMayBeRefusedOrBeEnabledAlready) {
  const auto copy_with = [](int status) {
    const queue first = make_queue(engine::process::get().open("driver:0"));
    const queue second = make_queue(engine::process::get().open("driver:1"));
    const array<word> here{first, 1};
    const array<word> there{second, 1};
    const auto& cards = on_cuda::find_cards().cards;
    cu().CtxSetCurrent(cards[1]->context());
    status == 0 ? cu().CtxEnablePeerAccess(cards[0]->context(), 0)
                : CONTROL(stand_in_fail)("cuCtxEnablePeerAccess", status, 0);
    here.fill(6);
    copy(*second, here, there);
    fmt::print(stderr, "got {}, {} directly\n", there.get(0), CONTROL(stand_in_peer_bytes)());
  };
  constexpr int too_many_peers = 711;
  const testing::ExitedWithCode well{0};
  EXPECT_EXIT((copy_with(0), std::exit(0)), well, "got 6, 4 directly");
  EXPECT_EXIT((copy_with(too_many_peers), std::exit(0)), well, "got 6, 0 directly");
}

}  // namespace
}  // namespace cistern::cli
