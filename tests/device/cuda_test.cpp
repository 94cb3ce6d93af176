// CUDA's streams and contexts, on the real driver and on the stand-in alike.
#include <thread>

#include "base/spin.hpp"
#include "device/cuda_fixture.hpp"

namespace cistern::cli {
namespace {

using Cuda = on_driver;

word* allocate_on_stream(handle stream, std::size_t count) {
  void* block = nullptr;
  require_success(
      cistern_stream_allocate(stream, CISTERN_KIND_DEVICE, 4 * count, nullptr, nullptr, 0, &block));
  return static_cast<word*>(block);
}

TEST_F(Cuda, TheCallersContextIsLeftAsItWas) {
  for (handle const callers : {card().context(), handle{}}) {
    cu().CtxSetCurrent(callers);
    const auto pages = plain_pool({}, backing::virtual_memory);
    const array<double> block{make_queue(on), *pages, MiB};
    block.fill(1.5);
    EXPECT_EQ(block.get(7), 1.5);
    handle current = nullptr;
    cu().CtxGetCurrent(&current);
    EXPECT_EQ(current, callers);
  }
}

TEST_F(Cuda, AnAdoptedStreamsOwnWorkHoldsItsFreedBlocks) {
  const auto pools = room_for_one_block();
  for (handle const stream :
       {make_stream(), handle{}, core::pointer_to(on_cuda::legacy_stream), per_thread}) {
    const queue adopted = over(stream);
    const queue program = over(stream);
    {
      const array<word> old{adopted, count};
      stall(*program);
      write(*program, old.data(), count, 1);
    }
    const array<word> fresh{q, count};
    fresh.fill(2)->wait();
    card().synchronize();
    EXPECT_EQ(fresh.get(count / 2), 2U) << stream;
  }
}

TEST_F(Cuda, AnotherThreadWaitsForTheDefaultStreamOfTheThreadThatAdoptedIt) {
  const auto pools = room_for_one_block();
  queue theirs;
  std::thread{[&] {
    theirs = over(per_thread);
    const array<word> old{theirs, count};
    stall(*theirs);
    write(*theirs, old.data(), count, 1);
  }}.join();
  const array<word> fresh{over(per_thread), count};
  fresh.fill(2)->wait();
  card().synchronize();
  EXPECT_EQ(fresh.get(count / 2), 2U);
}

TEST_F(Cuda, AStreamMayBeDestroyedAsSoonAsItsFreeReturns) {
  const auto pools = room_for_one_block();
  word* last = nullptr;
  for (word round = 1; round <= 4; ++round) {  // the driver gives a later stream the same handle
    handle const stream = make_stream();
    last = allocate_on_stream(stream, count);
    if (round != 4) stall(*over(stream));
    write(*over(stream), last, count, round);
    if (round != 4) require_success(cistern_stream_deallocate(stream, last));
    cu().StreamDestroy(stream);
  }
  card().synchronize();
  EXPECT_EQ(read(last + count / 2), 4U);
  require_success(cistern_stream_deallocate(nullptr, last));
  EXPECT_GT(on.memory.trim(kind::device, 0), 0U);
}

// The second stream takes a part of what the first still uses, and so must wait. What it leaves is
// not idle either.
TEST_F(Cuda, MemoryThatPassesThroughABorrowedStreamStaysOrdered) {
  const auto pools = room_for_one_block();
  const std::array streams{make_stream(), make_stream(), make_stream()};
  word* const whole = allocate_on_stream(streams[0], 7 * MiB);
  stall(*over(streams[0]));
  write(*over(streams[0]), whole, 7 * MiB, 1);
  require_success(cistern_stream_deallocate(streams[0], whole));
  word* const part = allocate_on_stream(streams[1], 2 * MiB);
  word* const rest = allocate_on_stream(streams[2], 4 * MiB);
  write(*over(streams[2]), rest, 4 * MiB, 3);
  cu().StreamSynchronize(streams[2]);
  card().synchronize();
  EXPECT_EQ(read(rest + MiB), 3U);
  require_success(cistern_stream_deallocate(streams[1], part));
  require_success(cistern_stream_deallocate(streams[2], rest));
}

TEST_F(Cuda, ABorrowedStreamMayAllocateAndFreeWhileItCapturesAndOthersGoOn) {
  const auto pools = room_for_one_block();
  const array<float> sum{q, KiB};
  sum.fill(0)->wait();
  handle const stream = make_stream();
  const queue program = over(stream);
  // What the pool could reuse is still in use, and a capture cannot wait for that.
  stall(*q);
  std::ignore = array<word>{q, MiB};
  word* temporary = nullptr;
  auto replay = runtime.record(program, [&] {
    temporary = allocate_on_stream(stream, count);
    runtime.launch(*program,
                   kernels::add_one{sum.data(), reinterpret_cast<float*>(temporary), KiB});
    require_success(cistern_stream_deallocate(stream, temporary));
    EXPECT_EQ((array<word>{other, 3 * MiB, kind::pinned}.to_vector().size()), 3 * MiB);
  });
  replay();
  replay();
  EXPECT_THROW(allocate_on_stream(stream, count), out_of_memory);
  program->synchronize();
  EXPECT_EQ(sum.get(0), 2);

  // The driver ends the graph's objects on a thread of its own.
  replay = nullptr;
  const auto has_room = [&] {
    void* const block =
        engine::pool_of(*q, kind::device).allocate(*q, 4 * count, {}, engine::effort::best);
    return engine::deallocate(*q, block), block != nullptr;
  };
  EXPECT_TRUE(core::spin_for(5s, has_room));
}

TEST_F(Cuda, ASmallUploadDoesNotWaitForRunningKernels) {
  const std::vector<word> sent = counting(16 * KiB);
  const array<word> block{q, sent.size()};
  copy(*q, part_of(sent, sent.size()), block);
  const auto running = runtime.launch_after(*q, stalling, nullptr);
  copy(*q, part_of(sent, sent.size()), block);
  EXPECT_FALSE(running->reached());
}

TEST_F(Cuda, KernelsReachLargePinnedBlocksAndTheirReleaseWaitsForThem) {
  engine::pinned_source source{q->home->api};
  const core::range slab{source.allocate(5 * MiB, core::granule), 5 * MiB};
  auto* const words = static_cast<word*>(core::pointer_to(slab.start));
  EXPECT_EQ(card().classify(words), kind::pinned);
  write(*q, words, slab.size / sizeof(word), 7);
  q->drain();
  EXPECT_EQ(words[slab.size / sizeof(word) - 1], 7U);
  const auto running = runtime.launch_after(*q, stalling, nullptr);
  source.release(slab);
  EXPECT_TRUE(running->reached());
  EXPECT_EQ(card().classify(words), kind::host);
}

TEST_F(Cuda, AQueueHasAStreamButNoSyclQueue) {
  cistern_queue_s handle_of_q{q};
  void* given = nullptr;
  EXPECT_EQ(cistern_queue_native(&handle_of_q, &given), CISTERN_UNSUPPORTED);
  EXPECT_NE(std::string{cistern_last_error()}.find("'sycl:gpu:"), std::string::npos);
  require_success(cistern_queue_stream(&handle_of_q, &given));
  EXPECT_EQ(&on_cuda::card_of(given), &card());
}

// As a program that ends with cudaDeviceReset, and whose static objects are destroyed after that.
[[noreturn]] void reset_the_card(device_state& on, bool starts_it_again) {
  static const on_cuda::entry<int> reset{"cuDevicePrimaryCtxReset_v2"};
  static const queue q = make_queue(on);
  static const auto own_pool = make_pool(on, {.check = false});
  static const array<word> block{q, *own_pool, MiB};
  block.fill(1)->wait();
  reset(on.facts.ordinal);

  if (handle context = nullptr; starts_it_again) {
    cu().DevicePrimaryCtxRetain(&context, on.facts.ordinal);
    cu().CtxSetCurrent(context);
  }
  const auto is_refused = [](auto call) {
    expect_error<driver_error>(call, {"has been reset", "cudaDeviceReset"});
  };
  is_refused([&] { return block.get(0); });
  is_refused([&] { return block.fill(2); });
  is_refused([&] { q->synchronize(); });
  is_refused([&] { return engine::allocate(*own_pool, *q, GiB, {}); });
  is_refused([&] { return make_queue(on); });
  std::exit(testing::Test::HasFailure() ? 1 : 0);
}

TEST_F(Cuda, AfterAResetCallsFailByNameAndTheProcessEndsWell) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const bool starts_it_again : {false, true})
    EXPECT_EXIT(reset_the_card(on, starts_it_again), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace cistern::cli
