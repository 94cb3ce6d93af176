// Planted bugs, which check mode must find and name.
#include <cmath>

#include "support/device.hpp"

namespace cistern {
namespace {

class Planted : public testing::TestWithParam<kind> {
protected:
  int* allocate_victim(source_line place = std::source_location::current()) {
    where = "check_test.cpp:" + std::to_string(place.line);
    return p->allocate<int>(q, 100, {.label = "victim", .place = place});
  }

  void stray_write(int* to) const {
    if (GetParam() == kind::host) {
      *to = 1;
    } else {
      write(q, to, 1, 1);
    }
  }

  void expect_finding(const std::string& what) const {
    const std::vector<std::string> findings = check_memory();
    ASSERT_EQ(findings.size(), 1U);
    for (const std::string& part :
         {what, std::string{to_string(GetParam())} + " block of 400 bytes", std::string{"'victim'"},
          where}) {
      EXPECT_NE(findings[0].find(part), std::string::npos) << part << " is not in: " << findings[0];
    }
  }

  const queue q{device{}};
  std::optional<pool> p{std::in_place, q, GetParam(), pool_options{.check = true}};
  std::string where;
};

INSTANTIATE_TEST_SUITE_P(, Planted,
                         testing::Values(kind::device, kind::pinned, kind::shared, kind::host),
                         [](const auto& p) { return std::string{to_string(p.param)}; });

TEST_P(Planted, WritePastTheEnd) {
  int* const bystander = p->allocate<int>(q, 100);
  int* const block = allocate_victim();
  stray_write(block + 100);
  deallocate(q, block);
  deallocate(q, bystander);
  expect_finding("past the end, at byte 400");
}

TEST_P(Planted, WriteBeforeALiveBlock) {
  int* const block = allocate_victim();
  stray_write(block - 1);
  q.wait();
  expect_finding("before the start, at byte -4");
  deallocate(q, block);
}

TEST_P(Planted, WriteAfterFree) {
  int* const block = allocate_victim();
  if (GetParam() != kind::host) write(q, block, 100, 5);  // legitimate, and perhaps still running
  deallocate(q, block);
  if (GetParam() == kind::host) q.wait();
  stray_write(block + 3);
  q.wait();
  expect_finding("write after free, at byte 12");
}

TEST_P(Planted, DoubleFree) {
  int* const block = allocate_victim();
  deallocate(q, block);
  EXPECT_THROW(deallocate(q, block), invalid_pointer);
  expect_finding("double free");
}

TEST_P(Planted, InteriorFree) {
  int* const block = allocate_victim();
  EXPECT_THROW(deallocate(q, block + 1), invalid_pointer);
  deallocate(q, block);
  expect_finding("foreign");
}

TEST_P(Planted, Leak) {
  allocate_victim();
  p.reset();
  expect_finding("leak");
}

TEST(CheckMode, AKernelThatFollowsTheFreeOnABusyPlainQueueIsFound) {
  sycl::queue plain{device{}.sycl_context(), device{}.sycl_device(),
                    sycl::property::queue::in_order{}};
  const pool p{device{}, kind::device, {.check = true}};
  int* const block = p.allocate<int>(plain, 100);
  {
    const stall busy{queue{plain}};
    deallocate(plain, block);
    plain.single_task([=] { block[3] = 1; });
  }
  plain.wait();
  EXPECT_EQ(check_memory().size(), 1U);
}

TEST(CheckMode, ABuffersGuardStartsAtItsSize) {
  const queue q{device{}};
  buffer<int> values{{q, pool{q, kind::device, {.check = true}}}, 100};
  values.reserve(200);
  values.resize(150);
  write(q, values.data(), 150, 1);
  q.wait();
  EXPECT_EQ(check_memory().size(), 0U);
  write(q, values.data() + 150, 1, 1).wait();
  const std::vector<std::string> findings = check_memory();
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_NE(findings[0].find("past the end, at byte 600"), std::string::npos) << findings[0];
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST(CheckMode, TheQuarantineKeepsItsBlocksWhenACallThrows) {
  const queue q{device{}};
  const pool checked{q, kind::device, {.check = true}};
  int* const block = checked.allocate<int>(q, 100);
  deallocate(q, block);
  sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
  graph.begin_recording(q.sycl_queue());
  EXPECT_THROW(checked.trim(), unsupported);
  graph.end_recording();
  checked.trim();
  EXPECT_EQ(checked.stats().reserved_bytes, 0U);
}
#endif

TEST(CheckMode, FreshBlocksArePoisonedBeforeTheHostGetsThem) {
  const queue q{device{}};
  EXPECT_TRUE(std::isnan(buffer<float>{{q, pool{q, kind::device, {.check = true}}}, 10}.get(9)));

  const pool pinned{q, kind::pinned, {.check = true}};
  std::optional<stall> held{std::in_place, q};
  buffer<int, kind::pinned> values{{q, pinned}, 1000, {.ready = readiness::queue_order}};
  std::ranges::fill(values, 7);
  held.reset();
  q.wait();
  EXPECT_EQ(std::ranges::count(values, 7), 1000);
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST(CheckMode, PoisonNeverOvertakesTheBlocksLastUse) {
  const queue q{device{}};
  const pool p{q, kind::pinned, {.check = true}};
  int* const idle = p.allocate<int>(q, 1);
  int* const busy = p.allocate<int>(q, 1);
  *idle = *busy = 7;
  const auto read_without_event = [=](sycl::queue& on, int* from, int* to) {
    sycl::ext::oneapi::experimental::single_task(on, [=] { *to = *from; });
  };
  buffer<int> seen{q, 1};
  read_without_event(q.sycl_queue(), idle, seen.data());
  q.wait();
  deallocate(q, idle);
  EXPECT_NE(*idle, 7);

  const stall held{q};
  read_without_event(q.sycl_queue(), busy, seen.data());
  deallocate(q, busy);
  EXPECT_EQ(seen.get(0), 7);
}
#endif

TEST(CheckMode, BlocksAreFreedWhileAnotherThreadSubmitsToTheirQueue) {
  const queue q{device{}};
  const pool p{q, kind::host, {.check = true}};
  race_with_submissions(q, [&] { deallocate(q, p.allocate<int>(q, 1)); });
  EXPECT_TRUE(check_memory().empty());
}

TEST(CheckMode, AFreeDoesNotBlockAndWorkInFlightIsNoFinding) {
  const queue q{device{}};
  const pool p{q, kind::device, {.check = true}};
  int* const block = p.allocate<int>(q, 1000);
  const stall held{q, until_released};
  write(q, block, 1000, 1);
  deallocate(q, block);
  EXPECT_TRUE(held.holds());
}

}  // namespace
}  // namespace cistern
