// Single cases. transfer_property_test.cpp covers sizes, offsets and kinds at random.
#include <filesystem>
#include <fstream>

#include "support/device.hpp"

namespace cistern {
namespace {

TEST(Transfers, NothingWithNullEndsSucceedsAndStillFollowsEarlierWork) {
  for (const queue& q : {queue{device{}}, out_of_order_queue()}) {
    for (const bool is_copy : {true, false}) {
      const stall held{q};
      (is_copy ? copy(q, view<int>{}, view<int>{}) : fill(q, view<int>{}, 1)).wait();
      EXPECT_FALSE(held.holds());
    }
  }
}

TEST(Transfers, BadRangesAreNamedAndNothingIsWritten) {
  const queue q{device{}};
  const pool p = plain_pool();
  buffer<int> values{{q, p}, counting(100)};
  const view<int> in_bytes{values.data(), 100 * sizeof(int)};
  expect_error<out_of_range>([&] { return fill(q, in_bytes, 0); }, {"past the end", "400 bytes"});
  expect_error<out_of_range>([&] { return copy(q, std::vector<int>(400), in_bytes); },
                             {"past the end"});
  expect_error<out_of_range>([&] { return copy(q, std::vector<int>(99), values); }, {"99", "100"});
  expect_error<invalid_argument>([&] { return copy(q, values.view(0, 60), values.view(40, 60)); },
                                 {"overlap"});
  expect_error<invalid_argument>([&] { return copy(q, view<int>{nullptr, 100}, values); },
                                 {"null"});
  expect_error<out_of_range>(
      [&] { return copy(q, counting(100), {}, values, {.row_pitch = 11}, {10, 10}); },
      {"does not fit"});
  expect_error<out_of_range>(
      [&] { return copy(q, counting(100), {}, values, {.row_pitch = SIZE_MAX / 2}, {2, 3}); },
      {"does not fit"});
  expect_error<invalid_argument>(
      [&] { return copy(q, counting(100), {}, values, {.row_pitch = 5}, {10, 2}); },
      {"rows overlap"});
  expect_error<invalid_argument>([&] { return copy(q, values, {0, 10}, values, {1, 10}, {2, 10}); },
                                 {"overlap"});

  const std::vector<int> zeros(10);
  batch pieces;
  pieces.add(zeros, values.view(0, 10));
  pieces.add(zeros, values.view(9, 10));
  expect_error<invalid_argument>([&] { return copy(q, pieces); }, {"overlap"});
  const view<int> stale = buffer<int>{{q, p}, 10}.view();
  expect_error<invalid_pointer>([&] { return copy(q, zeros, stale); }, {"freed"});
  EXPECT_EQ(values.to_vector(), counting(100));

  copy(q, values, {0, 10}, values, {9, 10}, {1, 10});  // interleaved, but disjoint
  EXPECT_EQ(values.get(59), 50);
}

TEST(Transfers, CopyWaitsForHostEndsOnly) {
  const queue q{device{}};
  buffer<int> a{q, 1000};
  buffer<int> b{q, 1000};
  buffer<int, kind::pinned> pinned{q, 1000};
  {
    const stall held{q};
    std::vector<int> temporary = counting(1000);
    copy(q, temporary, a);
    std::ranges::fill(temporary, -1);
  }
  {
    const stall held{q, until_released};
    copy(q, a, b);
    copy_async(q, b, pinned);
    fill(q, a, 0x01020304);
    EXPECT_TRUE(held.holds());
  }
  std::vector<int> on_host(1000);
  copy(q, pinned, on_host);  // host to host, yet after the download
  EXPECT_EQ(on_host, counting(1000));
}

TEST(Transfers, CopyWaitsForUnpooledHostMemoryBehindADeviceView) {
  const queue q{device{}};
  const buffer<int> source{q, 4 * MiB, 7};
  for (const auto type : {sycl::usm::alloc::host, sycl::usm::alloc::shared}) {
    int* const theirs = sycl::malloc<int>(source.size(), q.sycl_queue(), type);
    const view<int> target{theirs, source.size()};
    batch pieces;
    pieces.add(source, target);
    EXPECT_TRUE(has_finished(copy(q, source, target)));
    EXPECT_TRUE(has_finished(copy(q, source, {.row_pitch = 4096}, target, {}, {3072, KiB})));
    EXPECT_TRUE(has_finished(copy(q, pieces)));
    q.wait();
    EXPECT_EQ(theirs[source.size() - 1], 7);
    sycl::free(theirs, q.sycl_queue());
  }
}

TEST(Transfers, TheyRunWhileNobodyWaits) {
  const queue q{device{}};
  buffer<int> from{q, counting(100)};
  buffer<int> to{q, 100};
  buffer<int, kind::shared> shared{q, 100};
  batch pieces;
  pieces.add(from, to);
  EXPECT_TRUE(finishes_unaided(copy_async(q, from, to)));
  EXPECT_TRUE(finishes_unaided(copy_async(q, from, {.row_pitch = 10}, to, {}, {5, 10})));
  EXPECT_TRUE(finishes_unaided(copy(q, pieces)));
  EXPECT_TRUE(finishes_unaided(fill(q, to, 1)));
  EXPECT_TRUE(finishes_unaided(prefetch(q, shared)));
}

TEST(Transfers, FollowGivenEventsOrAllEarlierWork) {
  const queue other{device{}};
  const queue unordered = out_of_order_queue();
  buffer<int> value{device{}, 1};
  std::vector<int> seen(1);
  int round = 0;
  for (const queue& q : {queue{device{}}, unordered}) {
    const stall held{other};
    copy(q, value, seen, {write(other, value.data(), 1, ++round)});
    EXPECT_EQ(seen[0], round);
  }
  const stall held{unordered};
  write(unordered, value.data(), 1, 7, {held.event()});
  copy(unordered, value, seen);
  EXPECT_EQ(seen[0], 7);
}

TEST(Transfers, GivenFinishedEventsTheyStillFollowAnInOrderQueue) {
  const queue q{device{}};
  buffer<int, kind::pinned> source{q, 4};
  const sycl::event earlier = fill(q, source, 0x01020304);
  for (const sycl::event& given : {earlier, sycl::event{}}) {
    std::vector<int> seen(2);
    const stall held{q};
    write(q, source.data(), 4, 9);
    copy(q, source, {0, 2}, seen, {}, {1, 2}, {given});
    EXPECT_TRUE(!held.holds() && seen[1] == 9);
  }
}

TEST(Transfers, BetweenHostEndsTheyKeepTheirPlaceInTheQueue) {
  const queue q{device{}};
  constexpr std::size_t count = MiB + 1;
  buffer<int, kind::pinned> first{q, count, 0};
  buffer<int, kind::pinned> second{q, count, 0};
  buffer<int> last{q, count, 0};
  const auto expect_after_a_late_write = [&](int value, auto transfer) {
    const stall held{q};
    write(q, first.data(), count, value);
    EXPECT_TRUE(transfer() == std::vector<int>(count, value)) << "value " << value;
  };
  expect_after_a_late_write(1, [&] { return first.to_vector(); });
  expect_after_a_late_write(2, [&] {
    copy_async(q, first, second);
    transcribe(q, second.data(), last.data(), count);
    return last.to_vector();
  });
  expect_after_a_late_write(3, [&] {
    batch pieces;
    pieces.add(first, second);
    copy(q, pieces);
    return second.to_vector();
  });
}

TEST(Transfers, ARangeCopiedOntoItselfIsLeftAlone) {
  const queue q{device{}};
  buffer<int, kind::shared> values{q, 4, 0};
  const stall held{q};
  write(q, values.data(), 4, 9);
  copy(q, values, values);
  EXPECT_EQ(values[3], 9);
}

TEST(Transfers, ABatchFindsDeviceMemoryBehindAHostRangeInAnyOrder) {
  const queue q{device{}};
  int* const theirs = sycl::malloc_device<int>(3, q.sycl_queue());
  const std::vector<int> values = counting(3);
  std::vector<int> pageable(3);
  batch pieces;
  pieces.add(std::span{values}.first(1), view<int>{theirs, 1});
  pieces.add(std::span{values}.subspan(1, 1), std::span{theirs + 1, 1});
  pieces.add(values, pageable);
  pieces.add(std::span{values}.last(1), std::span{theirs + 2, 1});
  copy(q, pieces);
  EXPECT_EQ(pageable, values);
  EXPECT_EQ((buffer<int>{q, view<int>{theirs, 3}}).to_vector(), values);
  sycl::free(theirs, q.sycl_queue());
}

TEST(Transfers, ALargeBatchIsPackedAndUnpackedBySeveralThreads) {
  const transfer_options before = get_transfer_options();
  set_transfer_options({.threads = 3});
  const queue q{device{}};
  constexpr std::size_t piece = 251;
  const std::vector<int> values = counting(5000 * piece);
  std::vector<int> back(values.size());
  buffer<int> on_device{q, values.size()};
  batch up;
  batch down;
  for (std::size_t i = 0; i < values.size(); i += piece) {
    up.add(std::span{values}.subspan(i, piece), on_device.view(i, piece));
    down.add(on_device.view(i, piece), std::span{back}.subspan(i, piece));
  }
  copy(q, up);
  copy(q, down);
  EXPECT_TRUE(back == values);
  set_transfer_options(before);
}

TEST(Transfers, WideValuesFillAtAnyAddress) {
  const queue q{device{}};
  const auto check = [&]<std::size_t Size>(std::array<char, Size> value) {
    std::iota(value.begin(), value.end(), char{1});
    buffer<char> bytes{q, 10 * Size + 16, char{}};
    fill(q, view<decltype(value)>{reinterpret_cast<decltype(value)*>(bytes.data() + 5), 10}, value);
    std::vector<char> expected(bytes.size());
    for (std::size_t i = 0; i < 10 * Size; ++i) expected[5 + i] = value[i % Size];
    EXPECT_EQ(bytes.to_vector(), expected);
  };
  check(std::array<char, 3>{});
  check(std::array<char, 32>{});
  check(std::array<char, 201>{});
}

TEST(Transfers, CountsAndPitchesAre64Bit) {
  if (std::ranges::any_of(std::array{"CISTERN_BACKING", "CISTERN_CHECK", "CISTERN_POOL"},
                          variable_is_set))
    GTEST_SKIP() << "its pool ignores those settings, and once is enough for 4 GiB";
  constexpr std::size_t boundary = std::size_t{1} << 32U;
  const queue q{device{}};
  buffer<std::uint8_t> large;
  try {
    large = {{q, plain_pool()}, boundary + MiB};
  } catch (const out_of_memory& failure) {
    GTEST_SKIP() << failure.what();
  }
  using triple = std::array<std::uint8_t, 3>;
  fill(q, view<triple>{reinterpret_cast<triple*>(large.data()), large.size() / 3}, {1, 2, 3});
  std::vector<std::uint8_t> seen(4);
  copy(q, large.view(boundary - 2, 4), seen);
  EXPECT_EQ(seen, (std::vector<std::uint8_t>{3, 1, 2, 3}));

  buffer<std::uint8_t> column{q, std::array<std::uint8_t, 3>{7, 8, 9}};
  copy(q, column, {}, large, {.offset = 1, .row_pitch = boundary / 2}, {1, 3});
  EXPECT_TRUE(large.get(boundary / 2 + 1) == 8 && large.get(boundary + 1) == 9);

  buffer<std::uint8_t> second{{q, plain_pool()}, large};
  EXPECT_TRUE(second.get(boundary - 1) == 1 && second.get(boundary + 1) == 9);
}

TEST(Transfers, TheEventTimesTheWholeTransfer) {
  const transfer_options usual = get_transfer_options();
  const queue q{device{}, {.profiling = true}};
  const std::vector<int> values = counting(16 * MiB);
  buffer<int> target{q, values.size()};
  for (const std::size_t threads : {1U, 2U}) {
    set_transfer_options({threads, 8 * MiB, MiB});
    const auto start = std::chrono::steady_clock::now();
    const auto reported = copy(q, values, target).duration();
    const auto whole_call = std::chrono::steady_clock::now() - start;
    EXPECT_GT(reported, 100us);  // 64 MiB in less would be 670 GB/s
    EXPECT_LT(reported, 2 * whole_call);
  }
  set_transfer_options(usual);
  EXPECT_THROW(static_cast<void>(fill(queue{device{}}, target, 0).duration()), unsupported);
}

TEST(Transfers, SharedMemoryCanBePrefetched) {
  const queue q{device{}};
  const buffer<int, kind::shared> source{q, counting(1000)};
  buffer<int> target{q, 1000};
  prefetch(q, source);
  transcribe(q, source.data(), target.data(), 1000);
  EXPECT_EQ(target.to_vector(), counting(1000));
}

TEST(Engine, AFinishedBatchDoesNotTieStagingToItsQueue) {
  const transfer_options usual = get_transfer_options();
  set_transfer_options({3, usual.pinned_bytes, 64 * KiB});
  const queue compute{device{}};
  const queue copies{device{}};
  const std::vector<int> values = counting(MiB);
  buffer<int> state{compute, MiB};
  buffer<int> few{compute, 100};
  buffer<int> incoming{copies, MiB, 0};
  copies.wait();
  batch pieces;
  pieces.add(std::span{values}.first(100), few);
  for (int warm_up = 0; warm_up < 3; ++warm_up) {  // a driver call may wait for any kernel
    copy(compute, values, state);
    copy(compute, pieces).wait();
  }
  {
    const stall held{compute, until_released};
    copy(copies, values, incoming);
    EXPECT_TRUE(held.holds());
  }
  EXPECT_EQ(incoming.to_vector(), values);
  set_transfer_options(usual);
}

TEST(Engine, ThreadsStartOnFirstNeedWithinTheirLimit) {
  const auto copying_threads = [] {
    return std::ranges::count_if(std::filesystem::directory_iterator{"/proc/self/task"},
                                 [](const auto& task) {
                                   std::string name;
                                   std::ifstream{task.path() / "comm"} >> name;
                                   return name == "cistern-copy";
                                 });
  };
  const transfer_options usual = get_transfer_options();
  const queue q{queue_in_own_context()};
  const auto before = copying_threads();
  set_transfer_options({3, 8 * MiB, MiB});
  EXPECT_EQ((buffer<int>{q, counting(1000)}).get(5), 5);
  EXPECT_EQ(copying_threads(), before);
  EXPECT_EQ((buffer<int>{q, counting(8 * MiB)}).get(5), 5);
  EXPECT_LE(copying_threads(), before + 2);
  // A CPU device never stages, and under AdaptiveCpp all contexts share one engine.
  if (on_gpu() && !is_adaptivecpp) EXPECT_GT(copying_threads(), before);
  EXPECT_THROW(set_transfer_options({2, 100, 0}), invalid_argument);
  set_transfer_options(usual);
}

}  // namespace
}  // namespace cistern
