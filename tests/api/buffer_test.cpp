#include <list>
#include <memory_resource>

#include "support/device.hpp"

namespace cistern {
namespace {

template <class B>
concept indexable = requires(B b) { b[0]; };
template <class From>
concept sendable_later =
    requires(queue q, buffer<int> to) { copy_async(q, std::declval<From>(), to); };

static_assert(!indexable<buffer<int>> && indexable<buffer<int, kind::pinned>>);
static_assert(!std::is_copy_constructible_v<buffer<int>> &&
              std::is_nothrow_move_constructible_v<buffer<int>>);
static_assert(std::is_trivially_copyable_v<view<int>> &&
              !std::is_convertible_v<view<const int>, view<int>>);
static_assert(std::is_convertible_v<buffer<int>&, view<int>> &&
              std::is_convertible_v<const buffer<int>&, view<const int>> &&
              !std::is_convertible_v<const buffer<int>&, view<int>> &&
              !std::is_convertible_v<buffer<int>, view<int>>);
static_assert(sendable_later<std::vector<int>&> && sendable_later<std::span<int>> &&
              !sendable_later<std::vector<int>>);
static_assert(!sendable_later<std::vector<float>&> && !writable_range<const buffer<int>&>);

TEST(Buffers, ALoopWithATemporaryNeedsNoWait) {
  const std::vector<float> host_values{1, 2, 3};
  const int steps = 10;

  const cistern::queue q{cistern::device{"auto"}};
  cistern::buffer<float> x{q, host_values};
  for (int step = 0; step < steps; ++step) {
    cistern::buffer<float> next{q, x.size()};
    q.sycl_queue().parallel_for(
        x.size(), [in = x.view(), out = next.view()](sycl::id<1> i) { out[i] = 2 * in[i]; });
    x = std::move(next);
  }
  EXPECT_EQ(x.to_vector(), (std::vector<float>{1024, 2048, 3072}));
}

TEST(Buffers, AFaceSentOnASecondQueueIsNotReusedEarly) {
  constexpr std::size_t n = 1000;
  const queue compute{device{}};
  const queue copies{device{}};
  buffer<int, kind::pinned> halo{copies, n};
  sycl::event sent;
  const stall held{copies};
  {
    buffer<int> face{compute, n};
    write(compute, face.data(), n, 1);
    copies.wait_for(compute);
    sent = copy_async(copies, face, halo);
  }
  const buffer<int> usurper{compute, n, 2};
  sent.wait();
  EXPECT_EQ(std::ranges::count(halo, 1), static_cast<std::ptrdiff_t>(n));
}

TEST(Buffers, StartFromACountAValueOrARangeOnAnyQueue) {
  const queue q{device{}};
  for (const placement& where : {placement{q}, placement{q.sycl_queue()},
                                 placement{out_of_order_queue()}, placement{device{}}}) {
    EXPECT_EQ((buffer<int>{where, 3}).size(), 3U);
    EXPECT_EQ((buffer<int>{where, 3, 5}).to_vector(), (std::vector{5, 5, 5}));
    EXPECT_EQ((buffer{where, std::array{1, 2}}).to_vector(), (std::vector{1, 2}));
    EXPECT_EQ((buffer<double, kind::shared>{where, 2, 0.5})[1], 0.5);
    EXPECT_EQ((buffer<bool>{where, 2, true}).to_vector(), (std::vector{true, true}));
  }
  EXPECT_THROW((buffer<int>{q, -1}), out_of_range);
  EXPECT_THROW((buffer<int, kind::pinned>{{q, plain_pool()}, 1}), invalid_argument);
}

TEST(Buffers, AnEmptyOneDoesNothingGracefully) {
  const queue q{device{}};
  buffer<int> empty;
  EXPECT_TRUE(empty.data() == nullptr && empty.clone().empty() && empty.to_vector().empty());
  copy(q, std::vector<int>{}, empty).wait();
  fill(q, empty, 1).wait();
  empty.used_on(q);
  EXPECT_THROW(static_cast<void>(empty.get(0)), out_of_range);
  const std::shared_ptr<buffer<int>> alias = buffer<int>{}.share();
  EXPECT_TRUE(std::shared_ptr{alias}->empty());
  empty.resize(2, 4);
  EXPECT_EQ(empty.get(1), 4);
}

TEST(Buffers, AFailedResizeLeavesThemUnchanged) {
  buffer<int> values{queue{device{}}, counting(10)};
  for (const std::size_t count : {SIZE_MAX / 4 + 1, SIZE_MAX / 4 - 1, std::size_t{1} << 44U}) {
    EXPECT_THROW(values.reserve(count), error);
    EXPECT_THROW(values.resize(count), error);
    EXPECT_THROW(values.resize_for_overwrite(count), error);
  }
  EXPECT_EQ(values.to_vector(), counting(10));
  EXPECT_EQ(values.capacity(), 10U);
}

TEST(Buffers, AMoveFollowsTheDeclaredQueues) {
  const queue q{device{}};
  const queue writer{device{}};
  buffer<int> values{{q, plain_pool()}, 1, 0};
  q.wait();
  values.used_on(writer);
  const stall held{writer};
  write(writer, values.data(), 1, 7);
  values.resize(4 * MiB);
  EXPECT_EQ(values.get(0), 7);
}

TEST(Buffers, SpareRoomAsksNoCallbackAndResetKeepsThePool) {
  int calls = 0;
  const pool tight{device{},
                   kind::device,
                   {.budget = "1MiB",
                    .backing = backing::slabs,
                    .check = false,
                    .on_out_of_memory = [&](std::size_t) {
                      ++calls;
                      return false;
                    }}};
  buffer<char> values{{queue{device{}}, tight}, 0};
  values.resize_for_overwrite(900 * KiB);
  EXPECT_TRUE(calls == 0 && values.capacity() == 900 * KiB);
  EXPECT_THROW(values.resize_for_overwrite(MiB), out_of_memory);
  EXPECT_EQ(calls, 1);
  values.reset();
  values.resize_for_overwrite(MiB);
  EXPECT_TRUE(tight.owns(values.data()));
}

TEST(Buffers, ClonesAreSeparateAndSharedHandlesAreNot) {
  buffer<int> original{queue{device{}}, counting(4)};
  const buffer<int> clone = original.clone();
  const auto first = std::move(original).share();
  const auto second = first;  // NOLINT(performance-unnecessary-copy-initialization)
  first->set(3, 42);
  EXPECT_TRUE(second->get(3) == 42 && clone.get(3) == 3);
  first->resize_for_overwrite(100);
  EXPECT_EQ(second->capacity(), 120U);
}

TEST(Buffers, AppendingSeldomMovesThem) {
  const queue q{device{}};
  for (const placement& where : {placement{q}, placement{out_of_order_queue()}}) {
    buffer<int> values{where, 0};
    int growths = 0;
    for (int i = 0; i < 100; ++i) {
      const std::size_t before = values.capacity();
      values.append(counting(10, 10 * i));
      growths += values.capacity() != before ? 1 : 0;
    }
    EXPECT_EQ(values.to_vector(), counting(1000));
    EXPECT_LE(growths, 8);
  }
}

TEST(Buffers, AnAppendOfTheirOwnElementsFollowsTheKernelThatWritesThem) {
  const queue q{device{}};
  const pool own = plain_pool();
  buffer<int> values{{q, own}, 64, 0};
  const buffer<int> neighbour{{q, own}, 64};
  const stall held{q};
  write(q, values.data() + 32, 32, 7);
  values.append(values.view(31, 2));
  values.append(values);
  const std::vector<int> result = values.to_vector();
  ASSERT_EQ(result.size(), 132U);
  EXPECT_TRUE(result[64] == 0 && result[65] == 7 && result[130] == 0 && result[131] == 7);
}

TEST(Buffers, AnAppendTakesLessNearTheBudgetAndFailsWithoutHarm) {
  buffer<char> values{{queue{device{}}, plain_pool(kind::device, 5 * MiB)}, 2 * MiB, 'a'};
  values.append(std::string_view{"b"});
  EXPECT_THROW(values.append(std::vector<char>(3 * MiB)), out_of_memory);
  EXPECT_THROW(values.append(view<char>{nullptr, 1}), error);
  EXPECT_EQ(values.size(), 2 * MiB + 1);
  EXPECT_TRUE(values.get(0) == 'a' && values.get(2 * MiB) == 'b');
}

TEST(Buffers, ACopyBetweenPointersWaitsForItsHostEndAndChecksItsCount) {
  const queue q{device{}};
  buffer<int> values{q, 8, 0};
  std::array<int, 9> seen{};
  const stall held{q};
  write(q, values.data(), 8, 3);
  copy(q, values.data(), seen.data(), 8);
  EXPECT_TRUE(seen[7] == 3 && seen[8] == 0);
  EXPECT_THROW(copy(q, seen.data(), values.data(), 9), out_of_range);
  EXPECT_THROW(copy_async(q, seen.data(), values.data(), -1), out_of_range);
}

TEST(Buffers, AnyPointerHasAKindAndADevice) {
  const queue q{device{}};
  const buffer<int, kind::shared> pooled{q, 8};
  EXPECT_EQ(locate(q, pooled.data() + 7).memory, kind::shared);
  EXPECT_EQ(locate(q, pooled.data()).owner, device{});
  EXPECT_FALSE(locate(q, buffer<int, kind::host>{q, 1}.data()).owner);
  if (is_adaptivecpp && !on_gpu()) return;  // it calls every other pointer pinned
  int* const plain = sycl::malloc_device<int>(8, q);
  EXPECT_EQ(locate(q, plain + 7).memory, kind::device);
  EXPECT_EQ(locate(q, plain).owner, device{});
  sycl::free(plain, q);
  EXPECT_EQ(locate(q, &q).memory, kind::host);
  EXPECT_EQ(locate(q, nullptr).memory, kind::host);
}

TEST(Buffers, AdviceLeavesTheContentsAlone) {
  const queue q{device{}};
  buffer<int, kind::shared> values{q, counting(1024)};
  std::vector<int> pageable(1024);
  for (const advice hint : {advice::read_mostly, advice::prefer_device, advice::prefer_host,
                            advice::accessed_by_device, advice::accessed_by_host}) {
    advise(q, values, hint);
    advise(q, pageable, hint);
    EXPECT_EQ(values.to_vector(), counting(1024));
    unadvise(q, values, hint);
  }
  q.wait();
}

TEST(Views, CheckTheirSubviewsAndCatchTheHost) {
  buffer<int> values{queue{device{}}, counting(10)};
  EXPECT_EQ(values.view(2, 8).subview(8).size(), 0U);
  EXPECT_THROW(static_cast<void>(values.view(2, 9)), out_of_range);
  EXPECT_THROW(static_cast<void>(values.view(2, SIZE_MAX)), out_of_range);
  EXPECT_THROW(static_cast<void>(values.view().subview(11)), out_of_range);
  if (!is_adaptivecpp || on_gpu()) {
    expect_error<unsupported>([&] { return values.view()[0]; }, {"host cannot index"});
    expect_error<unsupported>([&] { return values.view().begin(); }, {"host cannot index"});
  }
}

TEST(Allocators, StandardContainersHoldMemoryThatKernelsReach) {
  const queue q{device{}};
  memory_resource resource{q, kind::shared};
  std::vector<int, allocator<int>> pinned{allocator<int>{q}};
  std::pmr::vector<int> shared(1000, &resource);
  for (int i = 0; i < 1000; ++i) pinned.push_back(i);
  transcribe(q, pinned.data(), shared.data(), 1000).wait();
  EXPECT_TRUE(std::ranges::equal(shared, counting(1000)));
  EXPECT_TRUE(lookup(pinned.data()).value().memory == kind::pinned &&
              lookup(shared.data()).value().memory == kind::shared);
  EXPECT_EQ((std::list<int, allocator<int, kind::shared>>{1, 2}).back(), 2);
  EXPECT_THROW((memory_resource{q, kind::device}), invalid_argument);
}

}  // namespace
}  // namespace cistern
