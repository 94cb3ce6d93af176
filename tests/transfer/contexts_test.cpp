// Copies and waits between two contexts, which is what two cards without a path have.
#include "support/device.hpp"

namespace cistern {
namespace {

class TwoContexts : public testing::Test {
protected:
  const queue here{device{}};
  const queue there{queue_in_own_context()};
};

TEST_F(TwoContexts, AnAsynchronousCopyFollowsTheSourcesQueueAndDoesNotBlock) {
  if (is_adaptivecpp) GTEST_SKIP() << "contexts differ in name only";
  constexpr std::size_t count = 3 * MiB + 1;
  buffer<int> theirs{there, count, 0};
  buffer<int> ours{here, count};
  // The runtime compiles these kernels, and the ring is made, while nothing is held.
  write(there, theirs.data(), count, 0);
  copy_async(here, theirs, ours).wait();

  {
    const stall held{there, until_released};
    write(there, theirs.data(), count, 9);
    const event copied = copy_async(here, theirs, ours);
    EXPECT_TRUE(held.holds() && !has_finished(copied));
  }
  EXPECT_TRUE(ours.to_vector() == std::vector<int>(count, 9));
}

TEST_F(TwoContexts, DataSurvivesManyRoundTripsWithNoWaitOnTheHost) {
  const std::vector<int> values = counting(MiB / 4 + 1);
  buffer<int> ours{here, values};
  for (int trip = 0; trip < 8; ++trip) {
    buffer<int> theirs{there, values.size()};
    const queue& by = trip % 2 == 0 ? here : there;
    copy_async(by, ours, theirs);
    here.wait_for(by);
    write(here, ours.data(), ours.size(), -1);
    copy_async(here, theirs, ours);
  }
  EXPECT_TRUE(ours.to_vector() == values);
}

TEST_F(TwoContexts, AnOutOfOrderQueueCopiesAfterItsEvents) {
  const queue unordered = out_of_order_queue();
  buffer<int> ours{unordered, MiB, 0};
  buffer<int> theirs{there, MiB, 0};
  unordered.wait();
  {
    const stall held{here};
    copy_async(unordered, ours, theirs, write(here, ours.data(), MiB, 9)).wait();
  }
  EXPECT_TRUE(theirs.to_vector() == std::vector<int>(MiB, 9));
}

}  // namespace
}  // namespace cistern
