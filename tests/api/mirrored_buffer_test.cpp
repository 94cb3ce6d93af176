#include <cistern/mirrored_buffer.hpp>

#include <random>

#include "support/device.hpp"

namespace cistern {
namespace {

class Mirrors : public testing::Test {
protected:
  static void set(const queue& on, view<int> to, int value) {
    write(on, to.data(), to.size(), value);
  }
  void look(const queue& on, view<const int> from) { transcribe(on, from.data(), seen.data(), 1); }

  const queue a{device{}};
  const queue b{device{}};
  buffer<int, kind::pinned> seen{a, 1, -1};
  mirrored_buffer<int> x{a, 64, 1};
};

// Writes behind the buffer's back show which copies it makes.
TEST_F(Mirrors, OnlyWhatIsStaleIsCopied) {
  int* const host = const_cast<int*>(x.host_read().data());
  host[0] = host[9] = host[10] = 5;
  x.host_write(10, 1)[0] = 2;
  std::vector<int> on_device(64);
  copy(a, x.read(a), on_device);
  EXPECT_TRUE(on_device[0] == 1 && on_device[9] == 1 && on_device[10] == 2);

  set(a, x.write(a, 20, 10), 3);
  EXPECT_EQ(x.host_read(20, 1)[0], 3);
  EXPECT_EQ(host[21], 1);
  EXPECT_TRUE(x.host_read()[29] == 3 && host[0] == 5);

  x.host_write()[0] = 6;
  copy(a, x.overwrite(a), on_device);
  EXPECT_EQ(on_device[0], 1);
  EXPECT_EQ(x.host_overwrite()[0], 6);
}

TEST_F(Mirrors, AReadOnTheHostWaitsForTheWriter) {
  const stall held{b};
  set(b, x.write(b), 2);
  EXPECT_EQ(x.host_read()[63], 2);
}

TEST_F(Mirrors, AWriteOnTheHostWaitsForTheUpload) {
  x.host_write()[0] = 2;
  const stall held{a};
  look(a, x.read(a));
  x.host_write()[0] = 3;
  a.wait();
  EXPECT_EQ(seen[0], 2);
}

TEST_F(Mirrors, AReadFollowsAnotherQueuesWrite) {
  a.wait();
  const stall held{a};
  set(a, x.write(a), 2);
  look(b, x.read(b));
  b.wait();
  EXPECT_EQ(seen[0], 2);
}

TEST_F(Mirrors, AWriteFollowsEveryOtherQueuesReads) {
  for (const auto& [reader, writer] : {std::pair{a, b}, {b, a}}) {
    set(a, x.write(a), 1);
    std::ignore = x.read(b);
    b.wait();
    const stall held{reader};
    look(reader, x.read(reader));
    set(writer, x.write(writer), 2);
    writer.wait();
    reader.wait();
    EXPECT_EQ(seen[0], 1);
  }
}

TEST_F(Mirrors, AnUploadFollowsTheKernelsThatReadTheOldContents) {
  std::ignore = x.host_read();
  const stall held{b};
  look(b, x.read(b));
  x.host_write()[0] = 2;
  std::ignore = x.read(a);
  a.wait();
  b.wait();
  EXPECT_EQ(seen[0], 1);
}

TEST_F(Mirrors, TwoQueuesCanEachTakeAHalfBeforeEitherSubmits) {
  const view<int> lower = x.write(a, 0, 32);
  const view<int> upper = x.write(b, 32, 32);
  set(b, upper, 3);
  const stall held{a};
  set(a, lower, 2);
  EXPECT_TRUE(x.host_read()[31] == 2 && x.host_read()[32] == 3);
}

TEST_F(Mirrors, AnOutOfOrderQueueKeepsItsKernelsInOrder) {
  const queue any_order = out_of_order_queue();
  const view<int> first = x.write(any_order);
  const stall held{any_order};
  write(any_order, first.data(), 1, 2, {held.event()});
  look(any_order, x.read(any_order));
  any_order.wait();
  EXPECT_EQ(seen[0], 2);
}

TEST_F(Mirrors, TheHostDoesNotWaitForWhatItDoesNotNeed) {
  x.host_write()[0] = 2;
  {
    const stall held{a, until_released};
    look(a, x.read(a));
    EXPECT_EQ(x.host_read()[0], 2);
    set(a, x.write(a, 1, 1), 3);
    EXPECT_EQ(x.host_read(2, 62)[0], 1);
    EXPECT_TRUE(held.holds());
  }
  a.wait();
}

TEST_F(Mirrors, ItMayDieWhileAnotherQueueUploadsAndReadsIt) {
  x.host_write()[0] = 2;
  const stall held{b};
  look(b, x.read(b));
  x = {};
  const buffer<int> usurper{a, 64, 9};
  const buffer<int, kind::pinned> on_host{a, 64, 9};
  b.wait();
  EXPECT_EQ(seen[0], 2);
}

TEST_F(Mirrors, ABadRequestChangesNothing) {
  EXPECT_THROW(std::ignore = x.write(a, 60, 5), out_of_range);
  EXPECT_THROW(std::ignore = x.host_overwrite(SIZE_MAX, 2), out_of_range);
  if (!is_adaptivecpp)
    EXPECT_THROW(std::ignore = x.write(queue_in_own_context()), context_mismatch);
  mirrored_buffer<int> moved = std::move(x);
  EXPECT_EQ(moved.host_read()[63], 1);
  x = {};
  EXPECT_TRUE(x.host_write().empty() && x.read(a).empty());
}

TEST_F(Mirrors, RandomUsesOnThreeQueuesAgreeWithAVector) {
  const std::array queues{a, b, out_of_order_queue()};
  std::vector<int> model = counting(64);
  x = mirrored_buffer{a, model};
  std::mt19937 random{1};
  for (int step = 0; step < 1000; ++step) {
    const std::size_t offset = random() % 64;
    const std::size_t count = 1 + random() % (64 - offset);
    const std::span part = std::span{model}.subspan(offset, count);
    const queue& q = queues[random() % queues.size()];
    switch (random() % 5) {
      case 0: ASSERT_TRUE(std::ranges::equal(x.host_read(offset, count), part)) << step; break;
      case 1: part.back() = x.host_write(offset, count)[count - 1] = step; break;
      case 2: set(q, x.write(q, offset, count).subview(0, 1), part.front() = step); break;
      case 3:
        set(q, x.overwrite(q, offset, count), step);
        std::ranges::fill(part, step);
        break;
      default:
        const std::size_t to = random() % 64;
        if (to == offset) break;
        const view<const int> source = x.read(q, offset, count);
        transcribe(q, source.data(), x.write(q, to, 1).data(), 1);
        model[to] = part.front();
    }
  }
  EXPECT_TRUE(std::ranges::equal(x.host_read(), model));
  for (const queue& q : queues) q.wait();
}

}  // namespace
}  // namespace cistern
