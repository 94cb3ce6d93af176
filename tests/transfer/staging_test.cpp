#include "engine/transfer/staging.hpp"

#include <sched.h>

#include <chrono>
#include <cstring>
#include <deque>
#include <random>

#include "engine/transfer/streaming.hpp"
#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

// Copies as late as it may, so that a slot reused too early shows as wrong data.
struct late_link final : link {
  void start(std::size_t offset, std::span<std::byte> slots) override {
    if (--starts_until_failure == 0) throw operation_failed{"the link broke"};
    std::byte* const part = memory + offset;
    in_flight.emplace_back([=, up = way == direction::upload] {
      std::memcpy(up ? part : slots.data(), up ? slots.data() : part, slots.size());
    });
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

  direction way{};
  std::byte* memory = nullptr;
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
    const bool up = (device.way = way) == direction::upload;
    device.memory = up ? &target[1] : &source[offset];
    stage(way, {up ? &source[offset] : &target[1], bytes}, device, pinned, helpers, 1 + bytes % 6);
    return std::memcmp(&target[1], &source[offset], bytes) == 0 && target.front() == std::byte{} &&
           target.back() == std::byte{};
  }

  late_link device;
  thread_pool helpers;
  std::vector<std::byte> pinned = std::vector<std::byte>(100 * KiB);
  std::vector<std::byte> source = std::vector<std::byte>(MiB);
};

TEST_F(Staging, MovesOddSizesInBothDirections) {
  for (const direction way : {direction::upload, direction::download}) {
    for (std::size_t bytes = 1; bytes < 900 * KiB; bytes = bytes * 2 + 1 + bytes % 5)
      EXPECT_TRUE(copies(way, bytes % 61, bytes)) << bytes;
  }
}

TEST_F(Staging, ManyThreadsMoveALargeUpload) {
  source.resize(9 * MiB + 5);
  for (std::size_t i = MiB; i < source.size(); ++i) source[i] = source[i - MiB + 1];
  std::vector<std::byte> target(source.size());
  pinned.resize(4 * MiB);
  device.memory = target.data();
  stage(device.way = direction::upload, {source.data(), source.size()}, device, pinned, helpers,
        12);
  EXPECT_TRUE(target == source);
}

TEST_F(Staging, PacksTheRowsOfABox) {
  const strided box{&source[5], 333, 40, 20, 500, 30'000};
  std::vector<std::byte> packed(box.bytes());
  device.memory = packed.data();
  stage(device.way = direction::upload, box, device, pinned, helpers, 3);
  for (std::size_t n = 0; n < box.rows * box.slices; ++n)
    ASSERT_EQ(std::memcmp(&packed[n * box.row_bytes], box.row(n), box.row_bytes), 0) << n;
}

TEST_F(Staging, IdleThreadsFallAsleepAndKeepToTheProcesssCpus) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::atomic<int> present{0};
  helpers.run(3, [&](std::size_t /*member*/) {
    cpu_set_t mine;
    sched_getaffinity(0, sizeof mine, &mine);
    EXPECT_TRUE(CPU_EQUAL(&mine, &allowed));
    for (++present; present < 3;) std::this_thread::yield();
  });
  const auto sleepers = [] {
    return std::ranges::count_if(
        std::filesystem::directory_iterator{"/proc/self/task"}, [](const auto& task) {
          return contents_of(task.path() / "stat").find("(cistern-copy) S") != std::string::npos;
        });
  };
  for (int look = 0; look < 10'000 && sleepers() != 2; ++look)
    std::this_thread::sleep_for(std::chrono::milliseconds{2});
  EXPECT_EQ(sleepers(), 2);
}

TEST_F(Staging, AFailureAtTheHostsEndOnAnyThreadStopsTheCopy) {
  device.memory = source.data();
  for (const direction way : {direction::upload, direction::download}) {
    for (std::size_t bad = 0; bad < 32; ++bad) {
      const host_end disk{MiB, 32 * KiB, [&](std::size_t offset, std::span<std::byte> /*slot*/) {
                            if (offset == bad * 32 * KiB) throw operation_failed{"the disk broke"};
                          }};
      expect_error<error>([&] { stage(device.way = way, disk, device, pinned, helpers, 6); },
                          {"the disk broke"});
      ASSERT_TRUE(device.in_flight.empty());
    }
  }
}

TEST_F(Staging, AFailureHalfwayLeavesNothingInFlightAndTheThreadsUsable) {
  for (const direction way : {direction::upload, direction::download}) {
    device.starts_until_failure = 10;
    expect_error<error>([&] { return copies(way, 0, MiB); }, {"the link broke"});
    EXPECT_TRUE(device.in_flight.empty());
    EXPECT_TRUE(copies(way, 0, MiB));
  }
}

TEST_F(Staging, SharedWorkIsDoneExactlyOnceWhateverTheNumberOfThreads) {
  for (std::size_t round = 0; round < 300; ++round) {
    std::vector<int> done(round % 40);
    helpers.share(1 + round % 7, done.size(), [&](std::size_t i) { ++done[i]; });
    ASSERT_EQ(done, std::vector<int>(done.size(), 1));
  }
}

TEST_F(Staging, ThreadsWokenForNothingStillComeToTheNextJob) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
  for (std::size_t round = 0; round < 300; ++round) {
    helpers.wake(1 + round % 9);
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
  for (const auto copy : {stream_copy, copy_to_shared_cache}) {
    for (std::size_t offset = 0; offset < 70; ++offset) {
      std::vector<std::byte> target(8 * KiB);
      std::vector<std::byte> expected = target;
      copy(&target[offset], &source[3], offset * offset);
      std::memcpy(&expected[offset], &source[3], offset * offset);
      ASSERT_EQ(target, expected);
    }
  }
}

}  // namespace
}  // namespace cistern::core
