#include "transfer/staging.hpp"

#include <cstring>
#include <random>

#include "fixtures.hpp"
#include "transfer/streaming.hpp"

namespace cistern::core {
namespace {

// Copies as late as it may, so that a slot reused too early shows as wrong data.
struct late_link final : link {
  void start(std::size_t slot, void* to, const void* from, std::size_t bytes) override {
    if (--*starts_until_failure == 0) throw error{"the link broke"};
    in_flight.at(slot) = [=] { std::memcpy(to, from, bytes); };
  }
  void finish(std::size_t slot) override {
    if (const auto copy = std::exchange(in_flight.at(slot), nullptr)) copy();
  }

  std::atomic<int>* starts_until_failure = nullptr;
  std::array<std::function<void()>, 2> in_flight;
};

class Staging : public testing::Test {
protected:
  Staging() {
    for (late_link& l : links) l.starts_until_failure = &starts_until_failure;
    std::ranges::generate(
        source, [random = std::mt19937{1}]() mutable { return static_cast<std::byte>(random()); });
  }

  bool copies(direction way, std::size_t offset, std::size_t bytes) {
    std::vector<std::byte> target(bytes + 2);
    const std::array<link*, 3> all{links.data(), &links[1], &links[2]};
    stage({way, &target[1], &source[offset], bytes}, threads, all, pinned);
    return std::memcmp(&target[1], &source[offset], bytes) == 0 && target.front() == std::byte{} &&
           target.back() == std::byte{};
  }

  std::atomic<int> starts_until_failure{-1};
  std::array<late_link, 3> links;
  crew threads;
  std::vector<std::byte> pinned = std::vector<std::byte>(100 * KiB);
  std::vector<std::byte> source = std::vector<std::byte>(MiB);
};

TEST_F(Staging, MovesOddSizesInBothDirections) {
  for (const direction way : {direction::upload, direction::download}) {
    for (std::size_t bytes = 1; bytes < 900 * KiB; bytes = bytes * 3 + 1)
      EXPECT_TRUE(copies(way, bytes % 61, bytes)) << bytes;
  }
}

TEST_F(Staging, AFailureHalfwayLeavesNothingInFlightAndTheCrewUsable) {
  for (const direction way : {direction::upload, direction::download}) {
    starts_until_failure = 20;
    expect_error<error>([&] { return copies(way, 0, MiB); }, {"the link broke"});
    for (const late_link& l : links) EXPECT_TRUE(!l.in_flight[0] && !l.in_flight[1]);
    EXPECT_TRUE(copies(way, 0, MiB));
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
