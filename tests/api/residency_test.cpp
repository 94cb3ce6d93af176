// Memory that leaves the device, or that a graph, a stream or another process has a part in.
#include <set>

#include "support/device.hpp"

namespace cistern {
namespace {

class Sleep : public testing::Test {
protected:
  void SetUp() override {
    if (!device{}.info().virtual_memory) GTEST_SKIP() << "this device has no virtual memory";
    sleeper.emplace(q, kind::device,
                    pool_options{.backing = backing::virtual_memory, .caching = true});
  }

  const queue q{device{}};
  std::optional<pool> sleeper;
};

TEST_F(Sleep, BlocksWakeAtTheirAddressesWithTheirContents) {
  const queue other{device{}};
  const buffer<int> large{{q, *sleeper}, counting(3 * MiB)};
  buffer<int> late{{q, *sleeper}, 100};
  buffer<int> cache{{q, *sleeper}, 2 * MiB};
  buffer<int> dropped{{q, *sleeper}, 100, 1};
  discard_on_suspend(cache.data());
  late.used_on(other);
  const stall held{other};
  write(other, late.data(), 100, 7);

  for (int round = 0; round < 2; ++round) {
    sleeper->suspend();
    sleeper->suspend();
    EXPECT_TRUE(sleeper->is_suspended() && sleeper->stats().reserved_bytes == 0);
    dropped.reset();
    sleeper->resume();
    EXPECT_EQ(large.to_vector(), counting(3 * MiB));
    EXPECT_EQ(late.to_vector(), std::vector<int>(100, 7));
    fill(q, cache, round);
    EXPECT_EQ(cache.get(2 * MiB - 1), round);
  }
}

TEST_F(Sleep, UsingASuspendedPoolIsANamedError) {
  buffer<int> values{{q, *sleeper}, 100, 1};
  spillable_buffer<int> spillable{q, *sleeper, 100};
  sleeper->suspend();
  expect_error<pool_suspended>([&] { return sleeper->allocate<int>(q, 1); }, {"resume"});
  EXPECT_THROW(fill(q, values, 0), pool_suspended);
  EXPECT_THROW(std::ignore = values.get(0), pool_suspended);
  EXPECT_THROW(values.resize(200), pool_suspended);
  EXPECT_THROW(std::ignore = spillable.hold(q), pool_suspended);
  EXPECT_THROW(sleeper->reserve(MiB), pool_suspended);
  EXPECT_EQ(sleeper->trim(), 0U);
  expect_error<unsupported>([] { plain_pool().suspend(); }, {"virtual"});
}

TEST_F(Sleep, WithoutRoomNothingIsLostAndItCanBeTriedAgain) {
  const buffer<int> values{{q, *sleeper}, counting(4 * MiB)};
  const pool host = default_pool(q, kind::host);
  host.set_budget(MiB);
  EXPECT_THROW(sleeper->suspend(), out_of_memory);
  host.set_budget({});
  EXPECT_EQ(values.get(5), 5);

  sleeper->suspend();
  sleeper->set_budget(4 * MiB);
  expect_error<out_of_memory>([&] { sleeper->resume(); }, {"budget", "Nothing is lost"});
  sleeper->set_budget({});
  sleeper->resume();
  EXPECT_EQ(values.to_vector(), counting(4 * MiB));
}

struct Spilling : testing::Test {
  static constexpr std::size_t count = MiB;  // 4 MiB a buffer, of which three fit

  Spilling() {
    for (int i = 0; i < 8; ++i) tiles.emplace_back(q, tight, count);
  }

  void write_all() {
    for (int i = 0; i < 8; ++i) write(q, tiles[i].hold(q).view().data(), count, i);
  }

  int last_of(const spillable_buffer<int>& tile, const queue& on) const {
    int value = -1;
    copy(on, tile.hold(on).view().subview(count - 1), std::span{&value, 1});
    return value;
  }

  const queue q{device{}};
  int callbacks = 0;
  const pool tight{q, kind::device, {.budget = 15 * MiB, .on_out_of_memory = [this](std::size_t) {
                                       return ++callbacks < 0;
                                     }}};
  std::vector<spillable_buffer<int>> tiles;
};

TEST_F(Spilling, TheLeastRecentlyHeldGoAfterTheirWorkAndComeBack) {
  {
    const stall held{q};
    write_all();
  }
  EXPECT_TRUE(tiles[0].is_spilled() && !tiles[7].is_spilled());
  const queue other{device{}};
  other.wait_for(q);
  for (int i = 0; i < 8; ++i) EXPECT_EQ(last_of(tiles[i], other), i);
  EXPECT_LE(tight.stats().peak_reserved_bytes, 15 * MiB);
  EXPECT_EQ(callbacks, 0);

  tiles.clear();
  EXPECT_EQ(tight.spill_stats().host_bytes, 0U);
}

TEST_F(Spilling, WhatIsOnlyReadIsNotCopiedOutAgain) {
  write_all();
  for (const auto& tile : tiles) last_of(tile, q);
  const spill_statistics before = tight.spill_stats();
  for (int i = 0; i < 8; ++i) {
    tiles[(i + 1) % 8].prefetch(q);
    EXPECT_EQ(last_of(tiles[i], q), i);
  }
  EXPECT_GT(tight.spill_stats().spills, before.spills);
  EXPECT_EQ(tight.spill_stats().bytes_copied_out, before.bytes_copied_out);
}

TEST_F(Spilling, AnOrdinaryAllocationSpillsBeforeTheCallbackAndNeverWhatIsHeld) {
  write_all();
  const auto kept = tiles[5].hold(q);
  const buffer<int> plain{{q, tight}, count};
  EXPECT_TRUE(callbacks == 0 && !tiles[5].is_spilled());
  EXPECT_THROW((buffer<int>{{q, tight}, 2 * count}), out_of_memory);
  EXPECT_EQ(callbacks, 1);
  EXPECT_EQ(last_of(tiles[7], q), 7);
}

TEST_F(Spilling, AtTheHostsLimitAHoldFailsAndNothingIsLost) {
  tight.set_spill_limit(8 * MiB);
  EXPECT_THROW(write_all(), out_of_memory);
  EXPECT_EQ(tight.spill_stats().spilled_bytes, 8 * MiB);
  tight.set_spill_limit({});
  for (int i = 0; i < 4; ++i) EXPECT_EQ(last_of(tiles[i], q), i);
}

TEST_F(Spilling, ThreadsShareOneBudget) {
  write_all();
  const auto rewrite = [&](int first) {
    const queue own{device{}};
    own.wait_for(q);
    for (int round = 0; round < 12; ++round) {
      auto& tile = tiles[first + round % 4];
      EXPECT_EQ(last_of(tile, own), round < 4 ? first + round : 100 * first + round - 4);
      write(own, tile.hold(own).view().data(), count, 100 * first + round);
    }
  };
  auto second = std::async(std::launch::async, rewrite, 4);
  rewrite(0);
  second.get();
}

TEST(Sharing, OnlyLiveDeviceBlocksInSlabsAndSoundHandles) {
  const queue q{device{}};
  const buffer<int, kind::pinned> pinned{q, 1};
  const buffer<int> block{{q, plain_pool()}, 1};
  EXPECT_THROW((exported_block{q, &q}), invalid_pointer);
  EXPECT_THROW((exported_block{q, pinned.data()}), unsupported);
  expect_error<invalid_argument>([&] { return imported_block{q, ipc_handle{}}; }, {"not a handle"});
  if (is_adaptivecpp || !on_gpu()) {
    expect_error<unsupported>([&] { return exported_block{q, block.data()}; },
                              {"between processes"});
  }
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST(Streams, AnAdoptedStreamsOwnWorkIsWaitedFor) {
  const queue theirs{device{}};
  if (theirs.get_device().info().backend == "level_zero") GTEST_SKIP() << "it has no streams";
  const pool tight = plain_pool(kind::device, 4 * MiB);
  bool released = false;
  {
    const queue adopted = adopt_stream(device{}, native_stream(theirs), [&] { released = true; });
    int* const block = tight.allocate<int>(adopted, MiB);
    adopted.wait();
    const stall held{theirs};
    const sycl::event last = write(theirs, block, MiB, 1);
    deallocate(adopted, block);
    const buffer<int> next{{device{}.default_queue(), tight}, MiB, {.ready = readiness::idle}};
    EXPECT_TRUE(has_finished(last) && !released);

    const stall again{theirs};
    adopted.wait();
    EXPECT_FALSE(again.holds());
  }
  tight.trim();
  EXPECT_TRUE(released);
  EXPECT_THROW(std::ignore = native_stream(out_of_order_queue()), invalid_argument);
}

TEST(GraphMemory, TemporariesShareAndTheirAddressesStayTheGraphs) {
  constexpr std::size_t count = 1000;
  const queue q{device{}};
  const pool p{q};
  buffer<int> input{{q, p}, count, 5};
  buffer<int> output{{q, p}, count, 0};
  const int* const source = input.data();
  std::optional<graph_memory> memory{q};

  std::set<const int*> taken{source};
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  for (int step = 0; step < 10; ++step) {
    buffer<int> first{{q, p}, count};
    buffer<int> second{{q, p}, count - step};
    transcribe(q, source, first.data(), count);
    transcribe(q, first.data(), second.data(), second.size());
    transcribe(q, second.data(), output.data(), second.size());
    taken.insert({first.data(), second.data()});
  }
  input.reset();
  buffer<int> result{{q, p}, 10, 3};
  result.resize(5000);
  graph.end_recording();
  EXPECT_EQ(taken.size(), 3U);
  taken.insert(result.data());
  const int* const kept = result.data();
  result.reset();

  auto replay = graph.finalize();
  for (int round = 0; round < 3; ++round) {
    p.trim();
    std::vector<buffer<int>> others;
    for (const std::size_t size : {count, count, count, 5 * count})
      EXPECT_FALSE(taken.contains(others.emplace_back(placement{q, p}, size, -1).data()));
    fill(q, output, 0);
    q.sycl_queue().ext_oneapi_graph(replay);
    EXPECT_EQ(output.to_vector(), std::vector<int>(count, 5));
    EXPECT_TRUE(read(kept + 9) == 3 && others[0].get(0) == -1);
  }
  EXPECT_THROW(deallocate(q, kept), invalid_pointer);
  EXPECT_EQ(check_memory().size(), variable_is_set("CISTERN_CHECK") ? 1U : 0U);
  memory.reset();
  EXPECT_EQ(p.stats().live_blocks, 1U);
  p.trim();
  q.sycl_queue().ext_oneapi_graph(replay);  // the graph itself keeps them now
  EXPECT_EQ(read(kept + 9), 3);
}

TEST_F(Sleep, ItWaitsForEveryQueueThatMayReplayAGraph) {
  const queue replaying{device{}};
  const graph_memory memory{q};
  memory.add(replaying);
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  const buffer<int> temporary{{q, *sleeper}, 100};
  graph.end_recording();

  const stall held{replaying};
  sleeper->suspend();
  EXPECT_FALSE(held.holds());
  sleeper->resume();
}
#endif

}  // namespace
}  // namespace cistern
