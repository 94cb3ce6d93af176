// <cistern/usm.hpp> as a replacement for SYCL's own functions.
#include <cistern/libceed.hpp>
#include <cistern/usm.hpp>

#include "support/device.hpp"

namespace cistern {
namespace {

using sycl::usm::alloc;

// Each test has a context of its own, and so a group that starts without members.
class Renamed : public testing::Test {
protected:
  ~Renamed() override {
    usm::remove_queue(q);
    usm::remove_queue(other);
  }

  sycl::queue q = queue_in_own_context();
  const sycl::context context = q.get_context();
  const sycl::device on = q.get_device();
  sycl::queue other{context, on, sycl::property::queue::in_order{}};
};

#ifndef CISTERN_TEST_ADAPTIVECPP
// Frees a block under a held write of `runner`. No later block may be at its address meanwhile.
void expect_no_early_reuse(sycl::queue& runner, const std::function<int*()>& make,
                           const std::function<void(int*)>& drop) {
  int* const old = make();
  const sycl::event pause = runner.submit(
      [](sycl::handler& group) { group.host_task([] { std::this_thread::sleep_for(100ms); }); });
  const sycl::event use = runner.memset(old, 1, sizeof(int), pause);
  drop(old);
  for (int i = 0; i < 64; ++i) {
    int* const next = make();
    EXPECT_TRUE(next != old || has_finished(use));
    drop(next);
  }
  runner.wait();
}

TEST_F(Renamed, AQueueEnrolsItselfByAllocatingOrByFreeing) {
  for (const alloc memory : {alloc::shared, alloc::host, alloc::device}) {
    const auto make = [&] { return usm::malloc<int>(256 * KiB, q, memory); };
    expect_no_early_reuse(q, make, [&](int* block) { usm::free(block, context); });
    expect_no_early_reuse(other, make, [&](int* block) { usm::free(block, other); });
    usm::remove_queue(other);
  }
}
#endif

TEST_F(Renamed, AQueueThatHasEnrolledIsServedFromThePool) {
  for (int round = 0; round < 2; ++round) {
    int* const block = usm::malloc_device<int>(1, q);
    EXPECT_TRUE(default_pool(q).owns(block));
    usm::free(block, q);
    usm::remove_queue(q);  // it must then enrol again
  }
}

TEST_F(Renamed, EachFormGivesItsKindItsSizeAndItsAlignment) {
  static_assert(std::is_same_v<decltype(usm::malloc_host(1, q)), void*> &&
                std::is_same_v<decltype(usm::aligned_alloc_shared<int>(8, 1, q)), int*>);
  struct alignas(1024) wide {
    char first;
  };
  const auto expect = [&](const void* block, kind memory, std::size_t bytes, std::size_t aligned) {
    const block_info found = lookup(block).value();
    EXPECT_TRUE(found.memory == memory && found.bytes == bytes) << to_string(memory) << bytes;
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(block) % aligned, 0U);
    usm::free(block, q);
  };
  expect(usm::malloc_device(1, q), kind::device, 1, 16);
  expect(usm::malloc_device<wide>(2, on, context), kind::device, 2048, 1024);
  expect(usm::malloc_host<int>(3, q), kind::pinned, 12, 4);
  expect(usm::malloc_host(4, context), kind::pinned, 4, 16);
  expect(usm::malloc_shared(5, q), kind::shared, 5, 16);
  expect(usm::malloc_shared<int>(6, on, context), kind::shared, 24, 4);
  expect(usm::malloc<int>(7, q, alloc::host), kind::pinned, 28, 4);
  expect(usm::malloc(8, on, context, alloc::shared), kind::shared, 8, 16);
  expect(usm::aligned_alloc_device<int>(4096, 1, q), kind::device, 4, 4096);
  expect(usm::aligned_alloc_device(4096, 2, on, context), kind::device, 2, 4096);
  expect(usm::aligned_alloc_host(4096, 3, q), kind::pinned, 3, 4096);
  expect(usm::aligned_alloc_host<wide>(8, 4, context), kind::pinned, 4096, 1024);
  expect(usm::aligned_alloc_shared<int>(4096, 5, q), kind::shared, 20, 4096);
  expect(usm::aligned_alloc_shared(4096, 6, on, context), kind::shared, 6, 4096);
  expect(usm::aligned_alloc(4096, 7, q, alloc::device), kind::device, 7, 4096);
  expect(usm::aligned_alloc<int>(4096, 8, on, context, alloc::host), kind::pinned, 32, 4096);
}

TEST_F(Renamed, OnlyAShortageThrowsWhereSyclGivesNull) {
  EXPECT_EQ(usm::malloc_device(0, q), nullptr);
  EXPECT_EQ(usm::aligned_alloc_device(48, 1, q), nullptr);
  EXPECT_EQ(usm::malloc(1, q, alloc::unknown), nullptr);
  usm::free(nullptr, q);
  for (const std::size_t bytes : {SIZE_MAX, std::size_t{1} << 46U}) {
    try {
      usm::free(usm::malloc_device(bytes, q), q);
      ADD_FAILURE() << bytes << " bytes were allocated";
    } catch (const sycl::exception& failure) {
      EXPECT_EQ(failure.code(), sycl::errc::memory_allocation);
    }
  }
}

TEST_F(Renamed, AFreeTakesPlainUsmButNoBlockTwice) {
  int* const block = usm::malloc_device<int>(1, q);
  int* const neighbour = usm::malloc_device<int>(1, q);
  usm::free(block, q);
  EXPECT_THROW(usm::free(block, q), sycl::exception);
  std::ignore = check_memory();  // which has noticed that free too
  usm::free(neighbour, q);
  if (is_adaptivecpp && !on_gpu()) return;  // it cannot tell USM from other memory

  int* const plain = sycl::malloc_device<int>(1, q);
  usm::free(plain, q);
  EXPECT_EQ(sycl::get_pointer_type(plain, context), alloc::unknown);

  int* const owned = libceed::own(sycl::malloc_device<int>(1, q), context);
  usm::free(owned, q);
  EXPECT_THROW(usm::free(owned, q), sycl::exception);
  std::ignore = check_memory();
}

TEST_F(Renamed, ContextsThatTakeTurnsKeepTheirOwnBlocks) {
  std::vector<sycl::queue> queues;
  queues.reserve(6);
  for (int i = 0; i < 6; ++i) queues.push_back(queue_in_own_context());
  for (const int turn : {0, 1, 0, 1, 2, 3, 4, 5, 0, 5, 1, 4}) {
    const sycl::queue& next = queues[turn];
    void* const by_queue = usm::malloc_device(1, next);
    void* const by_context = usm::malloc_device(1, on, next.get_context());
    EXPECT_TRUE(default_pool(next).owns(by_queue) && default_pool(next).owns(by_context));
    usm::free(by_queue, next.get_context());
    usm::free(by_context, next);
  }
  for (const sycl::queue& each : queues) usm::remove_queue(each);
}

TEST_F(Renamed, TheAllocatorKeepsItsAlignmentAndSurvivesAMove) {
  using aligned = usm::usm_allocator<int, alloc::shared, 4096>;
  std::vector<int, aligned> first(3, 7, q);
  const std::vector<int, aligned> second = std::move(first);
  first.assign(1, 8);  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  EXPECT_TRUE(second[2] == 7 && lookup(first.data()).value().memory == kind::shared);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(first.data()) % 4096, 0U);
  EXPECT_TRUE((aligned{q} == aligned::rebind<char>::other{context, on}));
  EXPECT_TRUE((aligned{q} != usm::usm_allocator<int, alloc::shared>{q}));
}

}  // namespace
}  // namespace cistern
