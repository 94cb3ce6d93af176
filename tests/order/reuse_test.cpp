// The ordering rules on a real device. Each pool has room for one block, so reuse is certain, and a
// stall gives the new owner's write every chance to land first.
#include <atomic>
#include <random>

#include "support/device.hpp"

namespace cistern {
namespace {

class Reuse : public testing::Test {
protected:
  static constexpr std::size_t count = 1024;

  // Allocates the block again on `q`, writes it, and expects that write to be the last.
  void expect_last_word(const queue& q, const int* old) {
    int* const block = p.allocate<int>(q, count);
    EXPECT_EQ(block, old);
    write(q, block, count, 2);
    for (const queue& each : {a, b, c, q}) each.wait();
    EXPECT_EQ(read(block), 2);
    deallocate(q, block);
  }

  const pool p = plain_pool(kind::device, count * sizeof(int));
  const queue a{device{}};
  const queue b{device{}};
  const queue c{device{}};
};

TEST_F(Reuse, OnAnotherQueueWaitsOnTheDeviceEvenAfterAFailedRequest) {
  int* const old = p.allocate<int>(a, count);
  int* block = nullptr;
  {
    const stall held{a, until_released};
    write(a, old, count, 1);
    deallocate(a, old);
    EXPECT_THROW(static_cast<void>(p.allocate<int>(b, 2 * count)), out_of_memory);
    block = p.allocate<int>(c, count);
    write(c, block, count, 2);
    std::this_thread::sleep_for(100ms);
    EXPECT_TRUE(held.holds());
  }
  a.wait();
  c.wait();
  EXPECT_TRUE(block == old && read(block) == 2);
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST_F(Reuse, FollowsAKernelThatHasNoEvent) {
  int* const old = p.allocate<int>(a, count);
  const auto write_without_event = [&] {
    sycl::ext::oneapi::experimental::single_task(a.sycl_queue(), [=] { *old = 1; });
  };
  write_without_event();
  a.wait();
  const stall held{a};
  write_without_event();
  deallocate(a, old);
  expect_last_word(b, old);
}
#endif

TEST_F(Reuse, FollowsADeclaredQueue) {
  int* const old = p.allocate<int>(a, count);
  const stall held{b};
  used_on(b, old + 5);
  write(b, old, count, 1);
  deallocate(a, old);
  expect_last_word(a, old);
}

TEST_F(Reuse, FollowsAFillOfAView) {
  int* const old = p.allocate<int>(a, count);
  const stall held{b};
  fill(b, view<int>{old, count}, 1);
  deallocate(a, old);
  expect_last_word(a, old);
}

TEST_F(Reuse, ADeclaredQueueFollowsThePreviousLife) {
  int* const old = p.allocate<int>(a, count);
  const stall held{a};
  write(a, old, count, 1);
  deallocate(a, old);
  int* const block = p.allocate<int>(a, count);
  used_on(b, block);
  write(b, block, count, 2);
  a.wait();
  b.wait();
  EXPECT_EQ(read(block), 2);
}

TEST_F(Reuse, FollowsTheAllocatingQueueAfterAFreeElsewhere) {
  int* const old = p.allocate<int>(a, count);
  const stall held{a};
  write(a, old, count, 1);
  deallocate(b, old);
  expect_last_word(b, old);
}

TEST_F(Reuse, FollowsEveryEventOfAFree) {
  for (const queue& q : {a, out_of_order_queue()}) {
    int* const old = p.allocate<int>(q, count, {.ready = readiness::idle});
    const sycl::event quick = write(c, old, count, 1);
    const stall held{b};
    deallocate(q, old, {quick, write(b, old, count, 1)});
    expect_last_word(q, old);
  }
}

TEST_F(Reuse, OnAnOutOfOrderQueueIsSafe) {
  const queue q = out_of_order_queue();
  int* const old = p.allocate<int>(q, count);
  const stall held{q};
  write(q, old, count, 1, {held.event()});
  deallocate(q, old);
  expect_last_word(q, old);
}

TEST_F(Reuse, FollowsAQueueThatIsGoneWhoeverTakesItsAddress) {
  std::optional<queue> place{std::in_place, device{}};
  int* const old = p.allocate<int>(*place, count);
  const stall held{*place};
  sycl::event late = write(*place, old, count, 1);
  deallocate(*place, old);
  place.emplace(device{});
  int* const block = p.allocate<int>(*place, count);
  write(*place, block, count, 2).wait();
  late.wait();
  EXPECT_EQ(read(block), 2);
}

TEST_F(Reuse, MemoryThatTheHostCanTouchIsIdleUnlessAskedOtherwise) {
  for (const kind memory : {kind::pinned, kind::shared}) {
    const pool touchable = plain_pool(memory, count * sizeof(int));
    int* block = touchable.allocate<int>(a, count);
    {
      const stall held{a};
      write(a, block, count, 1);
      deallocate(a, block);
      block = touchable.allocate<int>(a, count);
      EXPECT_FALSE(held.holds());
    }
    deallocate(a, block);
    const stall held{a, until_released};
    for (int i = 0; i < 2; ++i)
      deallocate(a, touchable.allocate<int>(a, count, {.ready = readiness::queue_order}));
    EXPECT_TRUE(held.holds());
  }
}

TEST(Overlap, AQueueWithItsOwnTemporariesRunsPastAStalledOne) {
  if (is_adaptivecpp && !on_gpu()) GTEST_SKIP() << "this device runs all queues on one thread";
  const pool p = plain_pool();
  const queue stalled{device{}};
  const queue running{device{}};
  buffer<int> input{{stalled, p}, counting(1000)};
  buffer<int> output{{stalled, p}, 1000};
  {
    const stall held{stalled, until_released};
    transcribe(stalled, input.data(), output.data(), 1000);
    input.resize(MiB);  // while a kernel has yet to read it
    for (int step = 0; step < 20; ++step) {
      for (const queue& q : {stalled, running})
        write(q, buffer<int>{{q, p}, MiB}.data(), MiB, step);
    }
    running.wait();
    EXPECT_TRUE(held.holds());
  }
  EXPECT_EQ(output.to_vector(), counting(1000));
  EXPECT_EQ(input.get(999), 999);
}

TEST(Overlap, AHostThatOutrunsItsDeviceReachesAPlateau) {
  const pool pinned{device{}, kind::pinned, {.check = false, .pending_limit = 8 * MiB}};
  const queue q{device{}};
  buffer<char> target{q, MiB};
  const stall held{q};
  for (int i = 0; i < 100; ++i) {
    buffer<char, kind::pinned> source{{q, pinned}, MiB};
    source[0] = static_cast<char>(i);
    copy_async(q, source, target);
  }
  EXPECT_EQ(target.get(0), 99);
  constexpr std::size_t allowance = 8 * MiB;
  EXPECT_LE(pinned.stats().peak_reserved_bytes, 2 * 8 * MiB + allowance);
}

TEST(Stress, AQueueIsFollowedWhileAnotherThreadSubmitsToIt) {
  const queue busy{device{}};
  const queue follower{device{}};
  race_with_submissions(busy, [&] { follower.wait_for(busy); });
  follower.wait();
}

// Each block is stamped, then checked by a later kernel, on its own queue or on a second one.
TEST(Stress, ThreadsAndQueuesUnderATightBudgetNeverShareAByte) {
  const int threads = on_gpu() ? 8 : 3;
  const int steps = on_gpu() ? 4000 : 300;
  const pool p{device{}, kind::device, {.budget = static_cast<std::size_t>(threads) * 3 * MiB}};
  buffer<int> mismatches{device{}, 1, 0};
  std::atomic<int> served{0};

  const auto work = [&](int id) {
    const std::array queues{queue{device{}}, queue{device{}}, out_of_order_queue()};
    std::mt19937 random{static_cast<unsigned>(id)};
    for (int step = 0; step < steps; ++step) {
      const queue& writer = queues[random() % 3];
      const queue& reader = queues[random() % 3];
      const std::size_t count = random() % 8 == 0 ? 0 : 1 + random() % (MiB / 2);
      try {
        buffer<int> block{{writer, p}, count};
        if (count == 0) continue;
        const int stamp = id * steps + step;
        const sycl::event written = write(writer, block.data(), count, stamp);
        block.used_on(reader);
        reader.sycl_queue().parallel_for(
            sycl::range<1>{count}, written,
            [=, in = block.view(), bad = mismatches.view()](sycl::id<1> i) {
              if (in[i] != stamp) bad[0] = 1;
            });
        ++served;
      } catch (const out_of_memory&) {  // other threads' live blocks may split every slab
        std::this_thread::yield();
      }
    }
    for (const queue& q : queues) q.wait();
  };
  std::vector<std::future<void>> workers(static_cast<std::size_t>(threads));
  for (int id = 0; id < threads; ++id)
    workers[static_cast<std::size_t>(id)] = std::async(std::launch::async, work, id);
  for (auto& worker : workers) {
    while (worker.wait_for(1ms) != std::future_status::ready)
      EXPECT_LE(p.stats().reserved_bytes, static_cast<std::size_t>(threads) * 3 * MiB);
    worker.get();
  }
  EXPECT_EQ(mismatches.get(0), 0);
  EXPECT_GT(served, threads * steps / 2);
  if (!variable_is_set("CISTERN_CHECK")) EXPECT_GT(p.stats().queue_calls, 0U);
}

}  // namespace
}  // namespace cistern
