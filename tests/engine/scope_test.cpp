// What a named scope measures.
#include <cistern/recording.hpp>
#include <cistern/scope.hpp>

#include <barrier>
#include <fstream>
#include <thread>

#include "support/engine.hpp"
#include "support/fixtures.hpp"

namespace cistern::engine {
namespace {

using Scopes = engine_test;

// Other tests leave blocks behind.
std::size_t rise_in(const scope& s, kind memory = kind::device) {
  return s.stats(memory).peak_live_bytes - s.stats(memory).live_bytes_at_start;
}

TEST_F(Scopes, EachHasItsOwnPeakWhateverCameBefore) {
  for (const bool check : {false, true}) {
    configure({.check = check});
    deallocate(allocate(MiB));
    const scope outer{"outer"};
    void* const kept = allocate(100);
    deallocate(allocate(5000));
    {
      const scope inner{"inner"};
      deallocate(allocate(300));
      deallocate(allocate(7, kind::pinned));
      deallocate(kept);
      EXPECT_EQ(inner.stats().live_bytes_at_start, outer.stats().live_bytes_at_start + 100);
      EXPECT_EQ(rise_in(inner), 300U);
      EXPECT_EQ(rise_in(inner, kind::pinned), 7U);
      EXPECT_EQ(inner.stats().allocations, 1U);
    }
    EXPECT_EQ(rise_in(outer), 5100U);
    EXPECT_EQ(outer.stats().allocations, 3U);
    EXPECT_EQ(outer.stats().allocated_bytes, 5400U);
  }
}

TEST_F(Scopes, APeakIsTheSumOverPoolsAtOneMoment) {
  const scope phase{"phase"};
  auto own = make_pool();
  deallocate(allocate(4000));
  engine::allocate(*own, *q, 3000, {});
  EXPECT_EQ(rise_in(phase), 4000U);
  void* const beside = allocate(2000);
  own.reset();  // and its block with it
  EXPECT_EQ(rise_in(phase), 5000U);
  deallocate(beside);
}

TEST_F(Scopes, ABlockThatShrinksWhereItLiesHasHadItsSize) {
  const scope phase{"phase"};
  void* const block = allocate(64 * KiB);
  EXPECT_EQ(reallocate(*q, block, 256, 256, {}), block);
  EXPECT_EQ(rise_in(phase), 64 * KiB);
  deallocate(block);
}

TEST_F(Scopes, TheyMayEndInAnyOrderAndThenKeepTheirFigures) {
  scope_state first{"first"};
  scope_state second{"second"};
  void* const block = allocate(10);
  first.close();
  deallocate(allocate(20));
  second.close();
  deallocate(block);
  const std::size_t before = first.stats(kind::device).live_bytes_at_start;
  EXPECT_EQ(first.stats(kind::device).peak_live_bytes, before + 10);
  EXPECT_EQ(second.stats(kind::device).peak_live_bytes, before + 30);
  void* const hit = pool_of(*q, kind::device).allocate_quickly(*q, 10, {});
  EXPECT_NE(hit, nullptr);
  deallocate(hit);
}

// Each heap has been higher before, so the pool's own peak notices nothing.
TEST_F(Scopes, ThreadsCountTogetherOnlyWhileTheirBlocksLiveTogether) {
  constexpr int threads = 3;
  std::optional<scope> phase;
  std::vector<std::size_t> rises;
  std::barrier next_phase{threads, [&]() noexcept {
                            if (phase) rises.push_back(rise_in(*phase));
                            phase.emplace("phase");
                          }};
  std::barrier all_have_one{threads};
  std::mutex one_at_a_time;
  const auto work = [&](const queue_ptr& own) {
    const auto make = [&](std::size_t bytes) {
      return engine::allocate(pool_of(*own, kind::device), *own, bytes, {});
    };
    engine::deallocate(*own, make(8000));
    next_phase.arrive_and_wait();
    {
      const std::lock_guard lock{one_at_a_time};
      engine::deallocate(*own, make(1000));
    }
    next_phase.arrive_and_wait();
    void* const block = make(1000);
    all_have_one.arrive_and_wait();
    engine::deallocate(*own, block);
    next_phase.arrive_and_wait();
  };
  {
    std::array<std::jthread, threads> team;
    for (std::jthread& member : team) member = std::jthread{work, make_queue()};
  }
  EXPECT_EQ(rises, (std::vector<std::size_t>{1000, 3000}));
}

// One thread has one block at a time, in two pools by turns, while another's frees add them up.
TEST_F(Scopes, ABlockThatFollowsAnotherIsNeverCountedWithIt) {
  const std::size_t before = scope{"quiet"}.stats().live_bytes_at_start;
  std::array<std::shared_ptr<resource>, 32> pools;  // so many that a sum takes a while
  for (auto& pool : pools) pool = make_pool();
  std::atomic<std::size_t> turn{0};
  const std::jthread mover{[&, own = make_queue()](const std::stop_token& end) {
    for (; !end.stop_requested(); ++turn) {
      resource& pool = *(turn % 2 == 0 ? pools.front() : pools.back());
      engine::deallocate(&pool, *own, engine::allocate(pool, *own, 1000, {}));
    }
  }};
  for (int round = 0; round < 500 || turn < 20000; ++round) {
    const scope phase{"phase"};
    for (int i = 0; i < 10; ++i) deallocate(allocate(1));
    const std::size_t peak = phase.stats().peak_live_bytes - before;
    ASSERT_TRUE(peak >= 1 && peak <= 1001) << peak;
  }
}

TEST_F(Scopes, EachTransferCountsOnceUnlessItIsRefused) {
  std::array<std::byte, 256> host{};
  void* const block = allocate(256);
  const auto upload = [&](std::size_t bytes) {
    return piece{{host.data(), bytes}, {block, bytes}};
  };
  const auto box = [&](std::size_t pitch) {
    return box_piece{{host.data(), 256}, {0, pitch}, {block, 256}, {}, {2, 2, 1}, 1};
  };
  const core::temporary_file file{""};
  const file_piece to_file{core::direction::download, {block, 32}, file.path, 0};
  copy(*q, upload(256), nullptr, completion::all);

  const scope phase{"phase"};
  std::uint64_t counted = 0;
  const auto since = [&] {
    const std::uint64_t former = std::exchange(counted, phase.stats().bytes_copied);
    return counted - former;
  };
  copy(*q, upload(100), nullptr, completion::all);
  EXPECT_EQ(since(), 100U);
  for (const std::size_t pitch : {2U, 8U}) {
    copy_box(*q, box(pitch), nullptr, completion::all);
    EXPECT_EQ(since(), 4U);
  }
  const std::array two{upload(5), piece{{host.data(), 6}, {static_cast<std::byte*>(block) + 8, 6}}};
  copy_batch(*q, two, nullptr);
  EXPECT_EQ(since(), 11U);
  const auto finish = [&](std::future<void> running) {
    gpu.commands.run_all();
    running.get();
  };
  finish(copy_in_background(*q, two, nullptr));
  EXPECT_EQ(since(), 11U);
  transfer_file(*q, to_file);
  finish(transfer_file_in_background(*q, to_file));
  EXPECT_EQ(since(), 64U);
  EXPECT_THROW(copy(*q, {{host.data(), 8}, {block, 9}}, nullptr, completion::all), out_of_range);
  EXPECT_EQ(since(), 0U);
  deallocate(block);
}

TEST_F(Scopes, ATraceHasBothEndsOfAScopeThatOutlastsIt) {
  const core::temporary_file file{""};
  const scope around{"=around"};
  start_recording(file.path);
  deallocate(allocate(10));
  stop_recording();
  const std::string text = file.content();
  const std::size_t block = text.find(",allocate,");
  EXPECT_LT(text.find(",begin scope,"), block);
  EXPECT_NE(text.find(",end scope,", block), std::string::npos);
  EXPECT_TRUE(text.ends_with(",\"'=around\",,3\n")) << text;
}

TEST_F(Scopes, AResetPeakStartsFromWhatIsLiveAndIsExactAgain) {
  const queue_ptr other = make_queue();
  for (const bool check : {false, true}) {
    resource& pool = configure({.check = check});
    void* const kept = allocate(100);
    deallocate(allocate(64 * MiB));
    engine::deallocate(*other, engine::allocate(pool, *other, MiB, {}));
    all.trim(kind::device, 0);
    all.reset_peaks();
    for (const statistics& s : {all.stats(kind::device), pool.stats()})
      EXPECT_TRUE(s.peak_live_bytes == 100 && s.peak_reserved_bytes == s.reserved_bytes);

    deallocate(allocate(2000));
    engine::deallocate(*other, engine::allocate(pool, *other, 3000, {}));
    deallocate(allocate(1000));
    EXPECT_EQ(all.stats(kind::device).peak_live_bytes, 3100U);
    deallocate(kept);
  }
}

TEST_F(Scopes, ANameMustFitInATrace) {
  expect_error<invalid_argument>([] { const scope s{""}; }, {"0 bytes"});
  expect_error<invalid_argument>([] { const scope s{std::string(4097, 'x')}; }, {"1 to 4096"});
}

}  // namespace
}  // namespace cistern::engine
