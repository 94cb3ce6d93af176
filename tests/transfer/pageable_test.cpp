// Copies in the background, pinned ranges, files, and transfers from several threads.
#include <random>

#include "engine/queues/queue_state.hpp"
#include "support/device.hpp"

namespace cistern {
namespace {

class Pageable : public testing::Test {
protected:
  Pageable() {
    set_transfer_options({.threads = 3, .pinned_bytes = 2 * MiB, .staging_threshold = 16 * KiB});
  }
  ~Pageable() override { set_transfer_options(before); }

  const transfer_options before = get_transfer_options();
  const queue q{device{}};
};

TEST_F(Pageable, ABackgroundCopyReturnsAtOnceAndFollowsEarlierWork) {
  const std::vector<int> sent = counting(MiB);
  std::vector<int> back(MiB);
  buffer<int> values{q, MiB, 0};
  copy_in_background(q, sent, values).wait();
  background_copy running;
  {
    const stall held{q, until_released};
    write(q, values.data(), 1, -1);
    running = copy_in_background(q, values, back);
    EXPECT_TRUE(held.holds() && !running.ready());
  }
  running.wait();
  EXPECT_TRUE(back[0] == -1 && std::equal(back.begin() + 1, back.end(), sent.begin() + 1));
}

TEST_F(Pageable, ABackgroundBatchIsCheckedAtOnceAndEndsWithItsHandle) {
  const std::vector<int> sent = counting(1000);
  buffer<int> values{q, 1000};
  batch pieces;
  for (std::size_t i = 0; i < 1000; i += 100)
    pieces.add(std::span{sent}.subspan(i, 100), values.view(i, 100));
  {
    const background_copy running = copy_in_background(q, pieces);
    pieces.add(std::span{sent}.first(1), values.view(0, 1));
  }
  EXPECT_EQ(values.to_vector(), sent);
  EXPECT_THROW(copy_in_background(q, pieces).wait(), invalid_argument);
}

TEST_F(Pageable, ABlockFreedUnderABackgroundCopyIsNotReused) {
  const pool tight = plain_pool(kind::device, 4 * MiB);
  const std::vector<int> sent = counting(MiB);
  int* const old = tight.allocate<int>(q, MiB);
  const stall held{q};
  background_copy running = copy_in_background(q, sent, view<int>{old, MiB});
  deallocate(q, old);
  const buffer<int> fresh{{q, tight}, MiB, -1};
  EXPECT_NO_THROW(running.wait());
  EXPECT_EQ(fresh.to_vector(), std::vector<int>(MiB, -1));
}

TEST_F(Pageable, APinnedRangeIsCopiedWholeOrInPart) {
  std::vector<int> host = counting(MiB);
  const auto middle = std::span{host}.subspan(1000, MiB / 2);
  const scoped_pin pin{q, middle};
  if (sycl::get_pointer_type(host.data(), q.sycl_queue().get_context()) ==
      sycl::usm::alloc::unknown) {
    EXPECT_THROW((scoped_pin{q, host}), invalid_argument);
  }
  for (const auto part : {middle, middle.first(10), std::span{host},
                          std::span{host}.subspan(990, 20), std::span{host}.subspan(2000)}) {
    const buffer<int> values{q, part};
    const std::vector<int> expected(part.begin(), part.end());
    fill(q, part, 0);
    copy_async(q, values, part).wait();
    EXPECT_TRUE(std::ranges::equal(part, expected));
  }
}

TEST_F(Pageable, AFileFollowsEarlierWorkOnAnyQueue) {
  const std::filesystem::path path = testing::TempDir() + "cistern-" + std::to_string(getpid());
  for (const queue& on : {q, out_of_order_queue()}) {
    buffer<int> values{on, counting(3 * MiB)};
    const stall held{on};
    write(on, values.data(), 1, -1);
    write_file(on, values.view(0, MiB), path, 1);
    write_file_in_background(on, values.view(MiB, 2 * MiB), path, 1 + sizeof(int) * MiB).wait();
    buffer<int, kind::shared> back{on, values.size()};
    read_file(on, path, back.view(0, 5), 1);
    read_file_in_background(on, path, back.view().subview(5), 1 + sizeof(int) * 5).wait();
    EXPECT_TRUE(back[0] == -1 && to_vector(on, back) == values.to_vector());
    EXPECT_THROW(read_file(on, path, back, 2), file_error);
    remove(path);
  }
}

#ifndef CISTERN_TEST_ADAPTIVECPP
TEST_F(Pageable, ASmallUploadFollowsAHostTaskThatWritesItsSource) {
  std::vector<int> sent(100);
  buffer<int> values{q, sent.size(), 0};
  std::promise<void> go;
  q.sycl_queue().submit([&](sycl::handler& group) {
    group.host_task([&, leave = go.get_future().share()] {
      leave.wait();
      std::this_thread::sleep_for(20ms);
      sent.back() = 7;
    });
  });
  EXPECT_FALSE(q.impl()->stream->has_handed_over_all());
  write(q, values.data(), 1, -1);
  EXPECT_FALSE(q.impl()->stream->has_handed_over_all());
  go.set_value();
  copy(q, sent, values);
  EXPECT_EQ(values.get(99), 7);
}
#endif

// Each thread has a queue and arrays of its own, and all share the context's engine.
TEST_F(Pageable, RandomTransfersFromSeveralThreadsAgreeWithAHostModel) {
  const auto exercise = [](std::uint64_t seed) {
    constexpr std::size_t size = 3 * MiB;
    std::mt19937_64 random{seed};
    const queue own{device{}};
    std::vector<std::uint8_t> host(size);
    for (std::uint8_t& byte : host) byte = static_cast<std::uint8_t>(random());
    std::vector<std::uint8_t> host_model = host;
    std::vector<std::uint8_t> device_model(size);
    buffer<std::uint8_t> values{own, size, 0};

    for (int step = 0; step < 60; ++step) {
      const bool up = random() % 2 == 0;
      const std::size_t rows = random() % 3 == 0 ? 1 + random() % 300 : 1;
      const std::size_t bytes = 1 + random() % ((size / rows) >> random() % 8);
      const auto place = [&] {
        const std::size_t pitch = bytes + random() % (size / rows - bytes + 1);
        return layout{random() % (size - (rows - 1) * pitch - bytes + 1), pitch};
      };
      const layout h = place();
      const layout d = place();
      if (rows == 1 && random() % 2 == 0) {
        const auto part = std::span{host}.subspan(h.offset, bytes);
        (up ? copy_in_background(own, part, values.view(d.offset, bytes))
            : copy_in_background(own, values.view(d.offset, bytes), part))
            .wait();
      } else {
        up ? copy(own, host, h, values, d, {bytes, rows})
           : copy(own, values, d, host, h, {bytes, rows});
      }
      for (std::size_t row = 0; row < rows; ++row) {
        std::uint8_t* const on_host = &host_model[h.offset + row * h.row_pitch];
        std::uint8_t* const on_device = &device_model[d.offset + row * d.row_pitch];
        std::memcpy(up ? on_device : on_host, up ? on_host : on_device, bytes);
      }
    }
    return host == host_model && values.to_vector() == device_model;
  };
  std::vector<std::future<bool>> threads(4);
  for (std::size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::async(std::launch::async, exercise, i);
  for (auto& agrees : threads) EXPECT_TRUE(agrees.get());
}

}  // namespace
}  // namespace cistern
