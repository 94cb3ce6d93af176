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

}  // namespace
}  // namespace cistern::cli
