// Every route of a transfer, with several copying threads.
#include <sys/mman.h>
#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "base/spin.hpp"
#include "engine/transfer/settings.hpp"
#include "support/engine.hpp"

namespace cistern::engine {
namespace {

std::vector<std::byte> noise(std::size_t bytes) {
  std::vector<std::byte> values(bytes);
  std::ranges::generate(values, [random = std::minstd_rand{}]() mutable {
    return static_cast<std::byte>(random() >> 8U);
  });
  return values;
}

region region_of(std::vector<std::byte>& bytes) { return {bytes.data(), bytes.size()}; }

class Routes : public engine_test {
protected:
  Routes() { replace_transfer_settings({.threads = 3, .pinned_bytes = MiB}); }

  region uploaded(std::vector<std::byte> values) {
    const region block{allocate(values.size()), values.size()};
    copy(*q, {region_of(values), block}, nullptr, completion::host_ends);
    return block;
  }
  std::vector<std::byte> downloaded(region block) {
    std::vector<std::byte> values(block.bytes);
    copy(*q, {block, region_of(values)}, nullptr, completion::host_ends);
    return values;
  }
};

TEST_F(Routes, PageableBytesArriveAtEverySize) {
  for (const std::size_t bytes : {std::size_t{1}, 200 * KiB + 1, 600 * KiB + 1, 5 * MiB + 3})
    EXPECT_TRUE(downloaded(uploaded(noise(bytes))) == noise(bytes)) << bytes;
  EXPECT_NE(gpu.pinned.in_use(), 0U) << "the large one was staged";
}

TEST_F(Routes, AProgramThatCopiesLittlePinsNothing) {
  EXPECT_TRUE(downloaded(uploaded(noise(600 * KiB))) == noise(600 * KiB));
  EXPECT_EQ(gpu.pinned.in_use(), 0U);
}

TEST_F(Routes, ADownloadIntoNewMemoryLeavesItsNeighboursAlone) {
  const region block = uploaded(noise(9 * MiB));
  const std::size_t room = block.bytes + 4 * MiB;
  void* const fresh =
      mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const std::span target{
      static_cast<std::byte*>(core::pointer_to(core::round_up(core::address_of(fresh), 2 * MiB))),
      block.bytes + 2};
  target.front() = target.back() = std::byte{7};
  copy(*q, {block, {&target[1], block.bytes}}, nullptr, completion::host_ends);
  EXPECT_EQ(std::memcmp(&target[1], noise(block.bytes).data(), block.bytes), 0);
  EXPECT_TRUE(target.front() == std::byte{7} && target.back() == std::byte{7});
  munmap(fresh, room);
}

TEST_F(Routes, EveryCopyArrivesThoughNothingCanBePinned) {
  const core::range everything{gpu.pinned.allocate(gpu.pinned.capacity(), 256),
                               gpu.pinned.capacity()};
  const region block = uploaded(noise(5 * MiB));
  std::vector<std::byte> start(KiB);
  copy_batch(*q, std::array{piece{{block.start, KiB}, region_of(start)}}, nullptr);
  EXPECT_TRUE(start == noise(KiB) && downloaded(block) == noise(5 * MiB));
  gpu.pinned.release(everything);
}

TEST_F(Routes, ARangeThatIsPinnedInPartArrives) {
  std::vector<std::byte> values = noise(MiB);
  const void* const pinned = pin(*q, {values.data(), 64 * KiB});
  const region block{allocate(MiB), MiB};
  copy(*q, {region_of(values), block}, nullptr, completion::all);
  unpin(*q, pinned);
  EXPECT_TRUE(downloaded(block) == values);
}

TEST_F(Routes, ACopyFromAnotherDeviceFollowsTheWorkThere) {
  simulated_machine far;
  const queue_ptr there = far.make_queue();
  const region source{engine::allocate(pool_of(*there, kind::device), *there, MiB, {}), MiB};
  far.write(*there, source.start, MiB, 4);
  const region target{allocate(MiB), MiB};
  copy(*q, {source, target}, nullptr, completion::later);
  verify(*q, target.start, MiB, 4);
}

TEST_F(Routes, ABoxLeavesTheRestOfItsTargetAlone) {
  constexpr extent box{.x = 700, .y = 500};
  constexpr layout inside{.offset = 24, .row_pitch = 1024};
  std::vector<std::byte> rows = noise(box.x * box.y);
  std::vector<std::byte> expected(MiB);
  const region block = uploaded(expected);
  copy_box(*q, {region_of(rows), {}, block, inside, box, 1}, nullptr, completion::host_ends);
  for (std::size_t y = 0; y < box.y; ++y)
    std::memcpy(&expected[inside.offset + y * inside.row_pitch], &rows[y * box.x], box.x);
  EXPECT_TRUE(downloaded(block) == expected);
}

TEST_F(Routes, AFillRepeatsAValueOfAnyWidth) {
  for (const std::size_t width : {3, 64, 200}) {
    const region block{allocate(37 * width), 37 * width};
    const std::vector<std::byte> value = noise(width);
    fill(*q, block, value, nullptr);
    const std::vector<std::byte> filled = downloaded(block);
    for (std::size_t i = 0; i < filled.size(); ++i) ASSERT_EQ(filled[i], value[i % width]);
  }
}

TEST_F(Routes, AnAsynchronousErrorComesOutOfTheNextBlockingCopy) {
  const region block = uploaded(noise(KiB));
  stream_of(*q).fail(std::make_exception_ptr(std::runtime_error{"a kernel failed"}));
  expect_error<async_error>([&] { return downloaded(block); }, {"a kernel failed"});
}

TEST_F(Routes, APageableCopyOfAnySizeCanBeRecorded) {
  std::vector<std::byte> values = noise(5 * MiB);
  const region block{allocate(values.size()), values.size()};
  stream_of(*q).begin_recording();
  copy(*q, {region_of(values), block}, nullptr, completion::later);
  stream_of(*q).replay(*stream_of(*q).end_recording());
  EXPECT_TRUE(downloaded(block) == values);
}

TEST_F(Routes, BackgroundCopiesShareOneQueueAndOneThreadThatEnds) {
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  const region block = uploaded(noise(KiB));
  const auto gate = gpu.commands.gate();
  stream_of(*q).launch({}, gate.get());
  const auto threads_before = threads();
  const std::size_t queues_before = gpu.streams_made;

  std::vector<std::vector<std::byte>> targets(500, std::vector<std::byte>(KiB));
  std::vector<std::future<void>> copies;
  copies.reserve(targets.size());
  for (auto& target : targets)
    copies.push_back(copy_in_background(*q, std::array{piece{block, region_of(target)}}, nullptr));
  const auto while_copying = threads();
  EXPECT_LE(while_copying, threads_before + 2);  // a sanitizer may start one of its own
  gpu.commands.open(*gate);
  gpu.commands.run_all();
  for (auto& one : copies) one.get();
  EXPECT_EQ(std::ranges::count(targets, noise(KiB)), 500);
  EXPECT_LE(gpu.streams_made, queues_before + 1);
  EXPECT_TRUE(core::spin_for(std::chrono::seconds{20}, [&] { return threads() < while_copying; }));
}

class Files : public Routes {
protected:
  static constexpr core::direction reading = core::direction::upload;
  static constexpr core::direction writing = core::direction::download;

  ~Files() override { unlink(path.c_str()); }

  [[nodiscard]] std::vector<std::byte> contents() const {
    std::vector<std::byte> bytes(file_size(path));
    std::ifstream{path}.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    return bytes;
  }
  void expect_file_error(const file_piece& p, const std::string& cause) {
    expect_error<file_error>([&] { transfer_file(*q, p); }, {p.path, cause});
    expect_error<file_error>(
        [&] {
          auto running = transfer_file_in_background(*q, p);
          gpu.commands.run_all();
          device.background.wait_for_all();  // TSan cannot see who else holds an exception
          running.get();
        },
        {p.path, cause});
  }

  const std::filesystem::path path = testing::TempDir() + fmt::format("cistern file {}", getpid());
};

TEST_F(Files, EveryKindOfMemoryIsWrittenAndReadAtAnyOffsetAndLength) {
  for (const kind memory : {kind::device, kind::pinned, kind::shared, kind::host}) {
    for (const std::size_t bytes : {std::size_t{1}, 3 * MiB + 5}) {
      std::vector<std::byte> values = noise(bytes);
      const region first{allocate(bytes, memory), bytes};
      const region second{allocate(bytes, memory), bytes};
      copy(*q, {region_of(values), first}, nullptr, completion::later);
      transfer_file(*q, {writing, first, path, 4099});
      transfer_file(*q, {reading, second, path, 4099});
      EXPECT_TRUE(downloaded(second) == values);
      values.insert(values.begin(), 4099, std::byte{});
      EXPECT_TRUE(contents() == values);
      unlink(path.c_str());
    }
  }
  EXPECT_LE(q->home->file_staging.trim(), MiB);
}

TEST_F(Files, AWriteLeavesTheRestOfTheFileAloneAndFollowsEarlierKernels) {
  std::vector<std::byte> expected = noise(MiB);
  transfer_file(*q, {writing, region_of(expected), path, 0});
  const region block{allocate(KiB), KiB};
  write(*q, block.start, KiB, 9);
  transfer_file(*q, {writing, block, path, 3});
  std::fill_n(&expected[3], KiB, std::byte{9});
  EXPECT_TRUE(contents() == expected);
}

TEST_F(Files, TheyArriveThoughNothingCanBePinned) {
  const core::range everything{gpu.pinned.allocate(gpu.pinned.capacity(), 256),
                               gpu.pinned.capacity()};
  transfer_file(*q, {writing, uploaded(noise(5 * MiB)), path, 0});
  const region block{allocate(5 * MiB), 5 * MiB};
  transfer_file(*q, {reading, block, path, 0});
  EXPECT_TRUE(downloaded(block) == noise(5 * MiB));
  gpu.pinned.release(everything);
}

TEST_F(Files, ABlockFreedUnderABackgroundWriteIsNotReused) {
  const region block = uploaded(noise(MiB));
  const auto gate = gpu.commands.gate();
  stream_of(*q).launch({}, gate.get());
  std::future<void> running = transfer_file_in_background(*q, {writing, block, path, 0});
  deallocate(block.start);
  write(*q, allocate(MiB), MiB, 1);
  EXPECT_FALSE(exists(path));
  gpu.commands.open(*gate);
  gpu.commands.run_all();
  running.get();
  EXPECT_TRUE(contents() == noise(MiB));
}

TEST_F(Files, AFailureNamesThePathAndTheCause) {
  const region block = uploaded(noise(3 * MiB));
  expect_file_error({reading, block, path, 0}, "No such file");
  expect_file_error({reading, {nullptr, 0}, path, 0}, "No such file");
  expect_file_error({writing, block, path / "part", 0}, "No such file");
  expect_file_error({reading, block, path.parent_path(), 0}, "Is a directory");
  expect_file_error({writing, block, "/dev/full", 0}, "No space left");
  expect_file_error({reading, block, "/dev/null", 0}, "ends before byte");
  mkfifo(path.c_str(), 0600);
  expect_file_error({reading, block, path, 0}, "pipe");
  unlink(path.c_str());

  transfer_file(*q, {writing, {nullptr, 0}, path, 0});
  resize_file(path, block.bytes);
  expect_file_error({reading, block, path, 1}, "only 3145728 bytes");
  EXPECT_TRUE(downloaded(block) == noise(3 * MiB));
  EXPECT_THROW(transfer_file(*q, {writing, block, path, INT64_MAX}), out_of_range);
  EXPECT_THROW(transfer_file(*q, {writing, block, path.native() + '\0', 0}), invalid_argument);
}

}  // namespace
}  // namespace cistern::engine
