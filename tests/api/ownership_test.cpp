// Groups of queues, plain USM, and what standard containers expect.
#include "support/device.hpp"

namespace cistern {
namespace {

TEST(QueueGroup, AFreeWaitsForWhicheverMemberUsedTheBlock) {
  const sycl::queue own = queue_in_own_context();
  const queue_group group{own.get_context(), own.get_device()};
  const queue runner{own};
  group.add(runner);
  const pool tight{group, kind::device, {.budget = 4 * MiB, .caching = true, .check = false}};
  int* const old = tight.allocate<int>(group, MiB);
  write(runner, old, MiB, 0).wait();

  sycl::queue{own}.single_task([=] {
    volatile int& left = old[0];
    for (left = -200'000; left < 0;) left = left + 1;
  });
  const sycl::event last = write(runner, old, MiB, 1);
  deallocate(group, old);
  int* const fresh = tight.allocate<int>(group, MiB);
  EXPECT_TRUE(fresh == old && has_finished(last));
  deallocate(group, fresh);
  group.remove(runner);
}

TEST(QueueGroup, AFreeDoesNotBlockAndATransferFollowsTheMembers) {
  const queue runner{device{}};
  const queue_group group{runner};
  buffer<int> value{group.as_queue(), 1, 0};
  int* const spare = allocate<int>(group, 1);
  {
    const stall held{runner, until_released};
    deallocate(group, spare);
    EXPECT_TRUE(held.holds());
  }
  const stall held{runner};
  write(runner, value.data(), 1, 7);
  EXPECT_EQ(value.get(0), 7);
  group.remove(runner);
  if (!is_adaptivecpp) {
    EXPECT_THROW(group.add(queue_in_own_context()), context_mismatch);
  }
}

TEST(PlainUsm, IsAdoptedFreedInQueueOrderAndReleased) {
  const queue q{device{}};
  int* const plain = sycl::malloc_device<int>(100, q.sycl_queue());
  adopt_usm(q, plain);
  EXPECT_THROW(adopt_usm(q, plain), invalid_pointer);
  EXPECT_EQ(release_usm(q, plain), plain);
  adopt_usm(q, plain);
  buffer<int> result{q, 100};
  {
    const stall held{q, until_released};
    write(q, plain, 100, 3);
    transcribe(q, plain, result.data(), 100);
    deallocate(q, plain);
    EXPECT_TRUE(held.holds());
  }
  q.wait();
  EXPECT_EQ(result.get(99), 3);

  int* const pooled = allocate<int>(q, 100);
  adopt_usm(q, pooled);
  EXPECT_THROW(adopt_usm(q, pooled + 1), invalid_pointer);
  write(q, pooled, 100, 4);
  int* const released = static_cast<int*>(release_usm(q, pooled));
  EXPECT_TRUE(!lookup(pooled) && !lookup(released) && read(released + 99) == 4);
  sycl::free(released, q.sycl_queue());
}

TEST(PlainUsm, TheRuntimeRefusesToFreeASlabsFirstBlock) {
  if (is_adaptivecpp) GTEST_SKIP() << "its CPU device leaves that to the C library, which aborts";
  const queue q{device{}};
  const pool slabs = plain_pool();
  const buffer<int> first{{q, slabs}, 1, 1};
  const buffer<int> neighbour{{q, slabs}, 1, 2};
  q.wait();
  EXPECT_THROW(sycl::free(const_cast<int*>(first.data()), q.sycl_queue()), sycl::exception);
  EXPECT_TRUE(first.get(0) == 1 && neighbour.get(0) == 2);
}

TEST(StandardContainers, RunningOutIsCaughtByEveryHandlerThatShould) {
  const queue q{device{}};
  const allocator<char> from{placement{q, plain_pool(kind::pinned, MiB)}};
  const auto ask = [&] { return std::vector<char, allocator<char>>(2 * MiB, from); };
  expect_error<std::bad_alloc>(ask, {"budget 1 MiB"});
  expect_error<out_of_memory>(ask, {"budget 1 MiB"});
  expect_error<error>(ask, {"budget 1 MiB"});
  expect_error<std::exception>(ask, {"budget 1 MiB"});
  expect_error<std::bad_alloc>([&] { std::async(std::launch::async, ask).get(); },
                               {"budget 1 MiB"});
  try {
    ask();
  } catch (const invalid_argument&) {
    ADD_FAILURE() << "an unrelated handler matched";
  } catch (...) {
    SUCCEED();
  }
}

TEST(Buffer, PushBackGrowsAndKeepsTheContents) {
  buffer<int, kind::shared> values;
  for (int i = 0; i < 300; ++i) values.push_back(i);
  EXPECT_EQ(values.to_vector(), counting(300));
  values.shrink_to_fit();
  values.push_back(values[7]);
  EXPECT_EQ(values[300], 7);
}

TEST(SingleEvents, AreFollowedLikeLists) {
  const queue producer{device{}};
  const queue consumer{device{}};
  buffer<int> values{consumer, 4, 0};
  consumer.wait();
  values.used_on(producer);
  const stall held{producer};
  const sycl::event written = write(producer, values.data(), 4, 5);
  const event filled = fill(consumer, values.view(0, 2), 6, written);
  std::vector<int> back(4);
  copy(device{}.default_queue(), values, back, filled);
  EXPECT_EQ(back, (std::vector{6, 6, 5, 5}));
}

TEST(Device, SaysHowMuchMemoryIsFreeWhereItCan) {
  const auto left = device{}.free_bytes();
  if (!left) GTEST_SKIP() << "the runtime does not say";
  EXPECT_TRUE(*left > 0 && *left <= device{}.info().memory_bytes);
}

}  // namespace
}  // namespace cistern
