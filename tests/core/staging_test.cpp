#include "transfer/staging.hpp"

#include <chrono>
#include <cstring>
#include <deque>
#include <random>

#include "fixtures.hpp"
#include "transfer/streaming.hpp"

namespace cistern::core {
namespace {

// Copies as late as it may, so that a slot reused too early shows as wrong data.
struct late_link final : link {
  void start(void* to, const void* from, std::size_t bytes) override {
    if (--starts_until_failure == 0) throw error{"the link broke"};
    in_flight.emplace_back([=] { std::memcpy(to, from, bytes); });
  }
  bool retire_oldest() override {
    if (++polls % 5 != 0) return false;
    in_flight.front()();
    in_flight.pop_front();
    return true;
  }
  void wait_for_all() override {
    while (!in_flight.empty()) retire_oldest();
  }

  int starts_until_failure = -1;
  int polls = 0;
  std::deque<std::function<void()>> in_flight;
};

class Staging : public testing::Test {
protected:
  Staging() {
    std::ranges::generate(
        source, [random = std::mt19937{1}]() mutable { return static_cast<std::byte>(random()); });
  }

  bool copies(direction way, std::size_t offset, std::size_t bytes) {
    std::vector<std::byte> target(bytes + 2);
    stage({way, &target[1], &source[offset], bytes}, device, pinned, helpers, 1 + bytes % 6);
    return std::memcmp(&target[1], &source[offset], bytes) == 0 && target.front() == std::byte{} &&
           target.back() == std::byte{};
  }

  late_link device;
  crew helpers;
  std::vector<std::byte> pinned = std::vector<std::byte>(100 * KiB);
  std::vector<std::byte> source = std::vector<std::byte>(MiB);
};

TEST_F(Staging, MovesOddSizesInBothDirections) {
  for (const direction way : {direction::upload, direction::download}) {
    for (std::size_t bytes = 1; bytes < 900 * KiB; bytes = bytes * 2 + 1 + bytes % 5)
      EXPECT_TRUE(copies(way, bytes % 61, bytes)) << bytes;
  }
}

TEST_F(Staging, AFailureHalfwayLeavesNothingInFlightAndTheCrewUsable) {
  for (const direction way : {direction::upload, direction::download}) {
    device.starts_until_failure = 10;
    expect_error<error>([&] { return copies(way, 0, MiB); }, {"the link broke"});
    EXPECT_TRUE(device.in_flight.empty());
    EXPECT_TRUE(copies(way, 0, MiB));
  }
}

TEST_F(Staging, SharedWorkIsDoneExactlyOnceWhateverTheCrewsSize) {
  for (std::size_t round = 0; round < 300; ++round) {
    std::vector<int> done(round % 40);
    helpers.share(1 + round % 7, done.size(), [&](std::size_t i) { ++done[i]; });
    ASSERT_EQ(done, std::vector<int>(done.size(), 1));
  }
}

TEST_F(Staging, ThreadsRousedForNothingStillComeToTheNextJob) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (std::size_t round = 0; round < 300; ++round) {
    helpers.rouse(1 + round % 9);
    if (round % 3 == 0) std::this_thread::yield();
    const std::size_t size = 1 + round % 7;
    std::atomic<std::size_t> present{0};
    // All stay, as for real work: one that left could use up the call meant for another.
    helpers.run(size, [&](std::size_t /*member*/) {
      ++present;
      while (present < size && std::chrono::steady_clock::now() < deadline)
        std::this_thread::yield();
    });
    ASSERT_EQ(present, size);
  }
}

TEST_F(Staging, StreamingStoresHandleEveryAlignment) {
  for (std::size_t offset = 0; offset < 70; ++offset) {
    std::vector<std::byte> target(1024);
    std::vector<std::byte> expected = target;
    stream_copy(&target[offset], &source[3], 7 * offset);
    std::memcpy(&expected[offset], &source[3], 7 * offset);
    ASSERT_EQ(target, expected);
  }
}

}  // namespace
}  // namespace cistern::core
