// Order among commands that the runtime holds back behind a host task or a host accessor. The
// driver has not seen those, so a wait that is made in the driver alone misses them.
#include <cistern/usm.hpp>

#include <random>

#include "support/device.hpp"

#ifndef CISTERN_TEST_ADAPTIVECPP
namespace cistern {
namespace {

constexpr std::size_t held_count = 4096;

sycl::event pause(const queue& q, std::chrono::microseconds length, const event_list& after = {}) {
  return q.sycl_queue().submit([&](sycl::handler& group) {
    group.depends_on(after);
    group.host_task([length] { std::this_thread::sleep_for(length); });
  });
}

// A test that hangs would hold up the whole suite until its time limit.
class HostTasks : public testing::Test {
protected:
  HostTasks() { alarm(120); }
  ~HostTasks() override { alarm(0); }

  const queue a{device{}};
  const queue b{device{}};
};

TEST_F(HostTasks, AWaitForAnotherQueueLetsNothingOvertakeAHeldKernel) {
  const queue any_order = out_of_order_queue();
  for (int round = 1; round <= 5; ++round) {
    buffer<int> values{any_order, held_count, 0};
    write(any_order, values.data(), held_count, round, {pause(any_order, 50ms)});
    const stall busy{a, 5ms};
    any_order.wait_for(a);
    EXPECT_EQ(values.get(0), round);
    any_order.sycl_queue().wait();
  }
}

TEST_F(HostTasks, AWaitForAnotherQueueLetsNothingOvertakeAKernelBehindAnAccessor) {
  const queue any_order = out_of_order_queue();
  buffer<int> values{any_order, 1, 0};
  sycl::buffer<int> gate{sycl::range<1>{1}};
  auto held = std::make_optional<sycl::host_accessor<int>>(gate);
  any_order.sycl_queue().submit([&](sycl::handler& group) {
    const sycl::accessor needed{gate, group, sycl::write_only};
    group.single_task([=, to = values.data()] { *to = needed[0] = 1; });
  });
  const stall busy{a, 5ms};
  any_order.wait_for(a);
  const std::jthread opener{[&] { std::this_thread::sleep_for(100ms), held.reset(); }};
  EXPECT_EQ(values.get(0), 1);
}

TEST_F(HostTasks, TwoQueuesThatEachHaveOneCanWaitForEachOther) {
  for (int round = 0; round < 20; ++round) {
    pause(b, 2ms);
    const sycl::event earlier = pause(a, 2ms);
    b.wait_for(a);
    pause(b, 0ms).wait();
    EXPECT_TRUE(has_finished(earlier));
  }
}

TEST_F(HostTasks, PlainBuffersTakeTurnsInABudget) {
  const pool one_block = plain_pool(kind::device, held_count * sizeof(int));
  buffer<int> seen{a, 20, 0};
  a.wait();
  for (int turn = 0; turn < 20; ++turn) {
    const queue& q = turn % 2 == 0 ? a : b;
    pause(q, 2ms);
    const buffer<int> values{{q, one_block}, held_count, turn};
    transcribe(q, values.data(), seen.data() + turn, 1);
    pause(q, 10ms);
  }
  b.wait();
  EXPECT_EQ(seen.to_vector(), counting(20));
}

TEST_F(HostTasks, ASpillWaitsForAFillOnASecondQueue) {
  const pool tight = plain_pool(kind::device, 6 * MiB);
  spillable_buffer<int> tile{a, tight, MiB};
  {
    const auto held = tile.hold(a);
    fill(a, held.view(), 1);
    a.wait();
    pause(b, 200ms);
    fill(b, held.view(), 2);
  }
  std::ignore = buffer<int>{{a, tight}, MiB, 9};
  b.wait();
  std::vector<int> values(MiB);
  copy(a, tile.hold(a).view(), values);
  EXPECT_EQ(values.back(), 2);
}

TEST_F(HostTasks, ABufferThatMovesIsStillFreedAfterItsDeclaredQueue) {
  const pool p = plain_pool();
  buffer<int> grown{{a, p}, 1000, 0};
  const buffer<int> neighbour{{a, p}, 1000, 0};
  grown.used_on(b);
  grown.resize(100'000);
  a.wait();
  pause(b, 200ms);
  write(b, grown.data(), grown.size(), -1);
  grown.reset();
  const buffer<int> next{{a, p}, 100'000, 0};
  a.wait();
  b.wait();
  EXPECT_EQ(next.get(0), 0);
}

TEST_F(HostTasks, ABusyBlockIsNotHandedOutAgainThoughUsmWasToldOfNoQueue) {
  const queue unknown{queue_in_own_context()};
  const sycl::context context = unknown.sycl_queue().get_context();
  const auto take = [&] { return usm::malloc_device<int>(MiB, device{}.sycl_device(), context); };
  int* const first = take();
  const sycl::event use = write(unknown, first, held_count, 1, {pause(unknown, 200ms)});
  usm::free(first, context);
  int* const second = take();
  EXPECT_TRUE(second != first || has_finished(use));
  unknown.wait();
  usm::free(second, context);
}

// A relay of increments among queues. Each hand-over is by one of the ways to wait, and the last
// increment is held back by a host task or not at all.
TEST_F(HostTasks, EveryWayToWaitKeepsARandomRelayInOrder) {
  const std::array queues{a, b, out_of_order_queue(), out_of_order_queue()};
  const pool one_block = plain_pool(kind::device, held_count * sizeof(int));
  buffer<int> baton{a, 1, 0};
  a.wait();
  std::mt19937 random{1};
  const queue* previous = &a;
  sycl::event last;
  int* borrowed = one_block.allocate<int>(a, held_count);
  constexpr int steps = 300;
  for (int step = 0; step < steps; ++step) {
    const queue& q = queues[random() % queues.size()];
    if (random() % 2 == 0) pause(q, 300us);
    event_list after;
    switch (random() % 6) {
      case 0: q.wait_for(*previous); break;
      case 1: q.wait_for(event_list{last}); break;
      case 2: previous->wait(); break;
      case 3: after.push_back(fill(q, view<int>{}, 0, {last})); break;
      case 4: queue_group{*previous}.wait(); break;
      default:  // the pool's own wait, for a block that the previous queue has used
        deallocate(*previous, borrowed);
        borrowed = one_block.allocate<int>(q, held_count);
    }
    if (random() % 2 == 0) after = {pause(q, 500us, after)};
    last = q.sycl_queue().single_task(after, [step, count = baton.data()] {
      if (*count == step) ++*count;
    });
    if (random() % 2 == 0) pause(q, 500us);
    if (random() % 2 == 0) q.wait_for(queues[random() % queues.size()]);
    previous = &q;
  }
  for (const queue& q : queues) q.wait();
  for (const queue& q : queues) queue_group{q}.remove(q);
  deallocate(*previous, borrowed);
  EXPECT_EQ(baton.get(0), steps);
}

}  // namespace
}  // namespace cistern
#endif
