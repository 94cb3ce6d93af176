// Devices, queues and their errors.
#include <cistern/accessors.hpp>

#include "support/device.hpp"

namespace cistern {
namespace {

TEST(Devices, EveryWayOfNamingOneGivesTheSameHandle) {
  const device d;
  EXPECT_EQ(device{d.info().resource}, d);
  EXPECT_EQ(device{d.info().name}, d);
  EXPECT_EQ(device{d.sycl_device()}, d);
  EXPECT_EQ(
      device{[&](const sycl::device& candidate) { return candidate == d.sycl_device() ? 1 : -1; }},
      d);
  EXPECT_EQ(device(d.info().type, 0), d);
  EXPECT_GT(devices().at(0).memory_bytes, 0U);
  expect_error<device_not_found>([] { return device{"gpu:99"}; }, {d.info().name});
  expect_error<device_not_found>([] { return device{[](const sycl::device&) { return -1; }}; },
                                 {d.info().name});
}

TEST(Devices, ASubDeviceHasPoolsOfItsOwn) {
  const sycl::device whole = device{}.sycl_device();
  if (is_adaptivecpp || whole.get_info<sycl::info::device::partition_max_sub_devices>() < 2 ||
      on_gpu()) {
    GTEST_SKIP() << "this device cannot be partitioned";
  }
  const device part{
      whole.create_sub_devices<sycl::info::partition_property::partition_equally>(1).front()};
  const queue q{device{}};
  const buffer<int> there{queue{part}, counting(1000)};
  EXPECT_EQ(lookup(there.data()).value().owner, part);
  EXPECT_EQ((buffer<int>{q, there}).to_vector(), counting(1000));  // a copy between devices
  expect_error<context_mismatch>([&] { device{}.set_default_queue(there.get_queue()); },
                                 {"cannot be a queue on"});
}

TEST(Queues, PointersWorkInAnOrdinarySyclQueue) {
  const queue q{device{}};
  buffer<int> value{q, 1, 7};
  q.wait();
  int seen = 0;
  // In order, because Intel's CPU runtime can hang if any other kind is dropped right after use.
  sycl::queue ordinary{device{}.sycl_device(), sycl::property::queue::in_order{}};
  ordinary.memcpy(&seen, value.data(), sizeof seen).wait();
  EXPECT_EQ(seen, 7);
  EXPECT_TRUE(q.sycl_queue().is_in_order());
  EXPECT_EQ(queue{q.sycl_queue()}, q);
}

TEST(Queues, AHighPriorityOneIsInOrderAndCanProfile) {
  const queue q{device{}, {.profiling = true, .high_priority = true}};
  EXPECT_TRUE(q.sycl_queue().is_in_order());
  EXPECT_TRUE(q.sycl_queue().has_property<sycl::property::queue::enable_profiling>());
#ifdef CISTERN_TEST_ADAPTIVECPP
  EXPECT_TRUE(q.sycl_queue().has_property<sycl::property::queue::AdaptiveCpp_priority>());
#else
  EXPECT_TRUE(q.sycl_queue().has_property<sycl::ext::oneapi::property::queue::priority_high>());
#endif
  EXPECT_EQ((buffer<int>{q, 3, 5}).get(2), 5);
}

// The control for every ordering test: without a wait, the later write does overtake.
TEST(Queues, AMissingWaitIsVisible) {
  if (is_adaptivecpp && !on_gpu()) GTEST_SKIP() << "this device runs all queues on one thread";
  const queue a{device{}};
  const queue b{device{}};
  buffer<int> value{device{}, 1};
  {
    const stall held{a, until_released};
    write(a, value.data(), 1, 1);
    write(b, value.data(), 1, 2).wait();
  }
  a.wait();
  EXPECT_EQ(read(value.data()), 1);
}

TEST(Queues, OneWaitsForAnotherWithoutBlockingTheHost) {
  const queue a{device{}};
  const queue relay{device{}};
  const queue b{device{}};
  buffer<int> value{device{}, 1};
  {
    const stall held{a, until_released};
    write(a, value.data(), 1, 1);
    relay.wait_for(a);
    b.wait_for(relay);  // a wait on nothing but a wait
    write(b, value.data(), 1, 2);
    std::this_thread::sleep_for(100ms);
    EXPECT_TRUE(held.holds());
  }
  a.wait();
  b.wait();
  EXPECT_EQ(read(value.data()), 2);
}

TEST(Queues, WaitsHoldForEventsOutOfOrderQueuesAndOtherContexts) {
  for (const queue& waiter :
       {queue{device{}}, out_of_order_queue(), queue{queue_in_own_context()}}) {
    for (const bool by_event : {false, true}) {
      const queue a{device{}};
      buffer<int> value{waiter, 1};
      write(waiter, value.data(), 1, 0).wait();
      const stall held{a};
      by_event ? waiter.wait_for({held.event()}) : waiter.wait_for(a);
      write(waiter, value.data(), 1, 1).wait();
      EXPECT_FALSE(held.holds());
    }
  }
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST(Queues, BusyOutOfOrderOnesCanBeDroppedWithoutStoppingTheDevice) {
  const queue q{device{}};
  const std::size_t workers = std::thread::hardware_concurrency();
  buffer<int> source{q, 1, 7};
  buffer<int> copies{q, workers, 0};
  {
    const stall held{q, 500ms};  // on CUDA, releasing a queue waits for its work
    for (std::size_t i = 0; i < workers; ++i)
      out_of_order_queue().sycl_queue().copy(source.data(), copies.data() + i, 1, held.event());
    for (int i = 0; i < 64; ++i) out_of_order_queue();  // pushes those out of the cache
  }
  // To keep the copies' events would keep their queues.
  while (copies.to_vector() != std::vector<int>(workers, 7)) std::this_thread::sleep_for(1ms);
  EXPECT_TRUE(finishes_unaided(write(q, source.data(), 1, 1)));
}

TEST(Queues, OneThatIsToldToDiscardEventsIsOrderedOrRefused) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  sycl::queue plain{
      device{}.sycl_context(),
      device{}.sycl_device(),
      {sycl::property::queue::in_order{}, sycl::ext::oneapi::property::queue::discard_events{}}};
#pragma GCC diagnostic pop
  if (plain.ext_oneapi_submit_barrier().get_info<sycl::info::event::command_execution_status>() ==
      sycl::info::event_command_status::ext_oneapi_unknown) {
    return expect_error<unsupported>([&] { return queue{plain}; }, {"discard_events"});
  }
  const queue q{plain};
  const pool p = plain_pool(kind::pinned);
  const stall held{q};
  void* const used = p.allocate<int>(q, 1);
  deallocate(q, used);
  void* const next = p.allocate<int>(q, 1);
  EXPECT_NE(next, used);
  deallocate(q, next);
}
#endif

TEST(AsyncErrors, AllSurfaceAtTheNextWaitAndOnlyOnce) {
  const queue q{device{}};
  raise_async_error(q, "first fault");
  raise_async_error(q, "second fault");
  expect_error<async_error>([&] { q.wait(); }, {"2 asynchronous", "first fault", "second fault"});
  EXPECT_NO_THROW(q.wait());
}

TEST(AsyncErrors, GoToTheHandlerEvenIfItThrows) {
  const auto seen = std::make_shared<int>(0);
  const queue q{device{}, {.on_error = [seen](const std::exception_ptr& e) {
                  if (++*seen == 1) std::rethrow_exception(e);
                }}};
  raise_async_error(q, "one");
  raise_async_error(q, "two");
  EXPECT_THROW(q.wait(), async_error);
  EXPECT_EQ(*seen, 2);
}

TEST(AsyncErrors, AnAdoptedQueueKeepsItsOwnHandler) {
  const auto seen = std::make_shared<std::size_t>(0);
  const queue q{sycl::queue{device{}.sycl_device(),
                            [seen](const sycl::exception_list& list) { *seen += list.size(); }}};
  raise_async_error(q, "theirs");
  q.wait();
  EXPECT_EQ(*seen, 1U);
}

TEST(DefaultQueue, ASwitchIsOrderedSeenEverywhereAndKeepsLiveBlocks) {
  const device d;
  const queue before = d.default_queue();
  const queue after{d};
  buffer<int> values{d, 1};

  {
    const stall held{before};
    write(before, values.data(), 1, 1);
    device{}.set_default_queue(after);
    EXPECT_TRUE(values.get_queue() == after && device{}.default_queue() == after);
    EXPECT_EQ(values.get(0), 1);
  }
  if (!is_adaptivecpp)
    expect_error<context_mismatch>([] { device{}.set_default_queue(queue_in_own_context()); },
                                   {"blocks are live"});

  device{}.set_default_queue(before);
}

TEST(DefaultQueue, MayMoveToAnotherContextWhenNothingIsLive) {
  const queue before = device{}.default_queue();
  const sycl::queue theirs = queue_in_own_context();
  device{}.set_default_queue(theirs);
  if (!is_adaptivecpp) EXPECT_EQ(queue{device{}}.sycl_queue().get_context(), theirs.get_context());
  EXPECT_EQ((buffer<int>{device{}, 3, 5}).get(2), 5);
  device{}.set_default_queue(before);
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST(Graphs, CallsWorkOrAreNamedAndNoMarkerSlipsIn) {
  const pool p = plain_pool(kind::device, 4 * MiB);
  const queue recorded{device{}};
  const queue other{device{}};
  int* block = p.allocate<int>(recorded, MiB);
  sycl::ext::oneapi::experimental::command_graph graph{recorded.sycl_queue()};
  graph.begin_recording(recorded.sycl_queue());
  const sycl::event node = write(recorded, block, 1, 1);
  expect_error<unsupported>([&] { deallocate(recorded, block, {node}); }, {"graph"});
  expect_error<unsupported>([&] { return buffer<int, kind::pinned>{recorded, 1, 7}; }, {"graph"});
  int on_host = 0;
  expect_error<unsupported>(
      [&] { return copy(recorded, view<int>{block, 1}, std::span{&on_host, 1}); }, {"graph"});
  expect_error<unsupported>([&] { recorded.wait(); }, {"graph"});
  expect_error<unsupported>([&] { other.wait_for(recorded); }, {"graph"});
  graph.end_recording();
  EXPECT_EQ(graph.get_nodes().size(), 1U);
  deallocate(recorded, block);
}

TEST(Graphs, WithoutGraphMemoryATemporaryIsKeptForAsLongAsTheGraphCanRun) {
  const queue q{device{}};
  const pool p = plain_pool();
  buffer<int> source{q, 1000, 5};
  buffer<int> result{q, 1000, 0};
  {
    const auto executable = [&] {
      sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
      graph.begin_recording(q.sycl_queue());
      int* const temporary = p.allocate<int>(q, 1000);
      transcribe(q, source.data(), temporary, 1000);
      transcribe(q, temporary, result.data(), 1000);
      deallocate(q, temporary);
      graph.end_recording();
      return graph.finalize();
    }();
    p.trim();
    const buffer<int> unrelated{{q, p}, 1000, 7};
    q.sycl_queue().ext_oneapi_graph(executable);
    EXPECT_EQ(unrelated.get(0), 7);
    EXPECT_EQ(result.get(999), 5);
  }
  q.wait();
  write(q, result.data(), 1, 0).wait();  // the queue's last event refers to the graph
  p.trim();
  EXPECT_EQ(p.stats().reserved_bytes, 0U);
}

TEST(Graphs, NothingIsRecordedThatWouldOutliveItsMemory) {
  const queue q{device{}};
  buffer<int> values{{q, plain_pool()}, 100, 7};
  const buffer_range<int> legacy{sycl::buffer<int>{sycl::range<1>{100}}};
  std::vector<int> on_host(100);
  q.wait();
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  expect_error<unsupported>([&] { values.resize(4 * MiB); }, {"graph"});
  expect_error<unsupported>([&] { copy(q, on_host, legacy); }, {"graph"});
  expect_error<unsupported>([&] { copy(q, legacy, on_host); }, {"graph"});
  graph.end_recording();
  EXPECT_TRUE(graph.get_nodes().empty());
  EXPECT_EQ(values.to_vector(), std::vector<int>(100, 7));
}

TEST(Graphs, AnEmptyTransferPassesItsEventsOn) {
  const queue q = out_of_order_queue();
  buffer<int> value{device{}, 1};
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  const sycl::event nothing = fill(q, view<int>{}, 0, {write(q, value.data(), 1, 1)});
  write(q, value.data(), 1, 2, {nothing});
  graph.end_recording();
  EXPECT_EQ(graph.get_root_nodes().size(), 1U);
}

TEST(Graphs, TheEventOfACallThatDoesNothingCanBeFollowed) {
  const queue q{device{}};
  buffer<int> value{q, 1};
  const buffer_range<int> legacy{sycl::buffer<int>{sycl::range<1>{1}}, 0, 0};
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  const event_list nothing{fill(q, view<int>{}, 0), prefetch(q, value), fill(q, legacy, 0)};
  EXPECT_NO_THROW(write(q, value.data(), 1, 1, nothing));
  graph.end_recording();
}

TEST(Graphs, WhatAGraphRefusesIsUnsupported) {
  const queue q{device{}};
  buffer<int> value{q, 1};
  const buffer_range<int> legacy{sycl::buffer<int>{sycl::range<1>{1}}};
  const sycl::event outside = write(q, value.data(), 1, 1);
  q.wait();
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  expect_error<unsupported>([&] { fill(q, value, 0, {outside}); }, {"graph"});
  expect_error<unsupported>([&] { fill(q, legacy, 0); }, {"graph"});
  graph.end_recording();
}
#endif

}  // namespace
}  // namespace cistern
