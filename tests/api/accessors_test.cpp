#include <cistern/accessors.hpp>

#include "support/device.hpp"

namespace cistern {
namespace {

void double_through(const queue& q, buffer_map& map, int* pointer, std::size_t count) {
  q.sycl_queue().submit([&](sycl::handler& group) {
    const auto values = map.access(group, pointer, count);
    group.parallel_for(sycl::range<1>{count}, [=](sycl::id<1> i) { values[i] *= 2; });
  });
}

std::vector<int> contents(const queue& q, const buffer_map& map, const int* pointer,
                          std::size_t count) {
  std::vector<int> values(count);
  map.download(q, pointer, values.data(), count);
  return values;
}

TEST(BufferMap, InteriorPointersReachTheRightElements) {
  const queue q{device{}};
  buffer_map map;
  int* const mapped = map.allocate<int>(8);
  map.upload(q, counting(8).data(), mapped, 8);
  double_through(q, map, mapped + 2, 2);
  map.fill(q, mapped + 4, 2, -1);
  map.copy(q, mapped + 2, mapped + 6, 2);
  EXPECT_EQ(contents(q, map, mapped, 8), (std::vector{0, 1, 4, 6, -1, -1, 4, 6}));
  EXPECT_THROW(contents(q, map, mapped, 8 * sizeof(int)), out_of_range);
  EXPECT_THROW(map.copy(q, mapped, mapped + 1, 2), invalid_argument);
  EXPECT_THROW(map.deallocate(mapped + 1), invalid_pointer);
  map.deallocate(mapped);
  EXPECT_FALSE(map.contains(mapped));
}

// Submits a kernel that copies a host array to a mapped pointer.
void read_host_array(const queue& q, buffer_map& map, const int* array, int* to,
                     std::size_t count) {
  q.sycl_queue().submit([&](sycl::handler& group) {
    const auto in = map.access<sycl::access_mode::read>(group, array, count);
    const auto out = map.access(group, to, count);
    group.parallel_for(sycl::range<1>{count}, [=](sycl::id<1> i) { out[i] = in[i]; });
  });
}

TEST(BufferMap, AKernelSeesAHostArrayAsItWasAtTheAccess) {
  const queue q{device{}};
  buffer_map map;
  int* const seen = map.allocate<int>(6);
  std::vector<int> on_host = counting(2);
  read_host_array(q, map, on_host.data(), seen, 2);
  const stall held{q};
  for (const int step : {1, 2}) {
    on_host[1] = 10 * step;
    read_host_array(q, map, on_host.data(), seen + 2 * step, 2);
  }
  on_host[1] = -1;
  EXPECT_EQ(contents(q, map, seen, 6), (std::vector{0, 1, 0, 10, 0, 20}));
}

TEST(BufferMap, AHostArrayMayTakeThePlaceOfADeadOne) {
  const queue q{device{}};
  buffer_map map;
  int* const seen = map.allocate<int>(16);
  std::array<int, 16> storage{};
  int first = 0;
  for (const auto& [offset, count] :
       {std::pair{4U, 5U}, {4U, 7U}, {4U, 12U}, {6U, 2U}, {0U, 16U}, {4U, 5U}}) {
    const std::vector<int> values = counting(count, first += 100);
    std::ranges::copy(values, storage.data() + offset);
    read_host_array(q, map, storage.data() + offset, seen, count);
    EXPECT_EQ(contents(q, map, seen, count), values);
  }
}

TEST(BufferMap, AnUnchangedHostArrayIsReadAgainWithoutWaiting) {
  const queue q{device{}};
  buffer_map map;
  int* const seen = map.allocate<int>(4);
  const std::vector<int> on_host = counting(4);
  read_host_array(q, map, on_host.data(), seen, 4);
  q.wait();
  const stall held{q, until_released};
  for (int i = 0; i < 2; ++i) read_host_array(q, map, on_host.data(), seen, 4);
  EXPECT_TRUE(held.holds());
}

TEST(BufferMap, AHostArrayIsNeverWrittenOrTakenForAMappedBuffer) {
  const queue q{device{}};
  buffer_map map;
  std::vector<int> on_host = counting(3);
  read_host_array(q, map, on_host.data(), map.allocate<int>(3), 3);
  expect_error<invalid_argument>([&] { double_through(q, map, on_host.data(), 3); },
                                 {"host array", "access_mode::read"});
  EXPECT_THROW(map.fill(q, on_host.data(), 3, 1), invalid_pointer);
  EXPECT_THROW(contents(q, map, on_host.data(), 3), invalid_pointer);
  EXPECT_FALSE(map.contains(on_host.data()));
  map.deallocate(on_host.data());
  EXPECT_THROW(map.deallocate(on_host.data()), invalid_pointer);
}

TEST(BufferMap, TransfersRunWhileNobodyWaits) {
  const queue q{device{}};
  buffer_map map;
  int* const mapped = map.allocate<int>(8);
  EXPECT_TRUE(finishes_unaided(fill(q, map.range(mapped, 8), std::byte{1})));
  map.deallocate(mapped);
}

TEST(BufferMap, IsSharedByThreads) {
  buffer_map map;
  const auto work = [&](int value) {
    const queue q{device{}};
    for (int i = 0; i < 30; ++i) {
      int* const mapped = map.allocate<int>(4);
      map.fill(q, mapped, 4, value);
      EXPECT_EQ(contents(q, map, mapped + 3, 1), std::vector{value});
      map.deallocate(mapped);
    }
  };
  const std::jthread other{work, 1};
  work(2);
}

TEST(BufferRanges, AreCopiedAndFilledAtOffsets) {
  const queue q{device{}};
  const sycl::buffer<int> storage{sycl::range<1>{6}};
  fill(q, buffer_range{storage}, 9);
  copy(q, counting(2), buffer_range{storage, 1, 2});
  copy(q, buffer_range{storage, 1, 2}, buffer_range{storage, 4, 2});
  std::vector<int> seen(5);
  copy(q, buffer_range{storage, 1, 5}, seen);
  EXPECT_EQ(seen, (std::vector{0, 1, 9, 0, 1}));
  EXPECT_THROW((buffer_range{storage, 5, 2}), out_of_range);
  EXPECT_THROW(copy(q, buffer_range{storage}, seen), out_of_range);
}

}  // namespace
}  // namespace cistern
