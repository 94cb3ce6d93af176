// A block keeps its users through every change of place, and is not reused while any may need it.
#include "engine/memory/plain_free.hpp"
#include "support/engine.hpp"

namespace cistern::engine {
namespace {

class Users : public engine_test {
protected:
  // Takes all of a budget of 1 MiB, and so whatever has been freed. Its kernel runs first.
  void overwrite_what_is_free() {
    void* const next = allocate(MiB);
    write(*q, next, MiB, 99)->wait();
    deallocate(next);
  }

  const queue_ptr second = make_queue();
};

TEST_F(Users, ASpillWaitsForAQueueThatWasOnlyDeclared) {
  device.set_budget(MiB);
  const auto tile = make_tile(MiB, 1);
  q->synchronize();
  const int value = 2;
  fill(*second, {tile->hold(*q, true), MiB}, std::as_bytes(std::span{&value, 1}).first(1), nullptr);
  tile->let_go(*q);
  overwrite_what_is_free();
  verify_tile(*tile, MiB, 2);
}

TEST_F(Users, ABlockThatMovesKeepsItsQueuesItsAlignmentAndItsLabel) {
  device.set_budget(MiB);
  void* const small = allocate(KiB, kind::device, {.alignment = 4096, .label = "halo"});
  void* const neighbour = allocate(4 * KiB + 256);
  used_on(*second, small);
  void* const moved = reallocate(*q, small, 512 * KiB, SIZE_MAX, {});
  ASSERT_NE(moved, small);
  EXPECT_EQ(core::address_of(moved) % 4096, 0U);
  EXPECT_EQ(resource::holding(moved)->site_of(core::address_of(moved)).label, "halo");
  write(*second, moved, 512 * KiB, 1);
  deallocate(moved);
  deallocate(neighbour);
  void* const next = allocate(MiB);
  write(*q, next, MiB, 2)->wait();
  second->synchronize();
  verify(*q, next, MiB, 2);
}

TEST_F(Users, AGraphKeepsWhatIsFreedWhileItIsRecordedForAsLongAsItLives) {
  stream_of(*q).begin_recording();
  void* const temporary = allocate(MiB);
  write(*q, temporary, MiB, 1);
  deallocate(temporary);
  auto graph = stream_of(*q).end_recording();

  void* const unrelated = allocate(MiB);
  write(*q, unrelated, MiB, 2);
  stream_of(*q).replay(*graph);
  verify(*q, unrelated, MiB, 2);
  deallocate(unrelated);
  graph.reset();
  all.trim(kind::device, 0);
  EXPECT_EQ(gpu.memory.in_use(), 0U);
}

TEST_F(Users, AGraphKeepsWhatAGroupFreesWhileAMemberRecords) {
  const queue_ptr group = device.home()->group();
  queue_set::join(*group, *q);
  void* const block = engine::allocate(pool_of(*group, kind::device), *group, MiB, {});
  stream_of(*q).begin_recording();
  write(*q, block, MiB, 1);
  engine::deallocate(*group, block);
  const auto graph = stream_of(*q).end_recording();
  all.trim(kind::device, 0);
  stream_of(*q).replay(*graph);
  verify(*q, block, MiB, 1)->wait();
}

TEST_F(Users, ABlockCanBeFreedWhileABackgroundCopyReadsIt) {
  device.set_budget(MiB);
  void* const block = allocate(MiB);
  const auto gate = gpu.commands.gate();
  write(*q, block, MiB, 5, gate);
  std::vector<std::byte> host(MiB);
  const piece download{{block, MiB}, {host.data(), MiB}};
  auto outcome = copy_in_background(*q, {&download, 1}, nullptr);
  deallocate(block);
  gpu.commands.open(*gate);
  gpu.commands.run_all();
  overwrite_what_is_free();
  outcome.get();
  EXPECT_TRUE(is_all(host, 5));
}

TEST_F(Users, APinEndsThoughItsQueueIsRecording) {
  std::vector<std::byte> host(MiB);
  const void* const start = pin(*q, {host.data(), MiB});
  EXPECT_EQ(gpu.pins.copy().size(), 1U);
  stream_of(*q).begin_recording();
  unpin(*q, start);
  stream_of(*q).end_recording();
  EXPECT_EQ(gpu.pins.copy().size(), 0U);
}

// As on CUDA, the driver's free waits for the device.
class UnknownQueues : public engine_test {
protected:
  UnknownQueues() : engine_test{{.free_waits_for_device = true}} {}
  const queue_ptr group = device.home()->group();
};

TEST_F(UnknownQueues, AGroupWithoutMembersNeverHandsOutABusyBlock) {
  const queue_ptr other = make_queue();
  for (int i = 1; i <= 100; ++i) {
    const queue_state& user = i % 2 == 0 ? *q : *other;
    void* const block = engine::allocate(pool_of(*group, kind::device), *group, MiB, {});
    write(user, block, MiB, i)->wait();
    verify(user, block, MiB, i);
    engine::deallocate(*group, block);
  }
  EXPECT_LE(gpu.memory.in_use(), 70 * MiB);
}

TEST_F(UnknownQueues, APlainFreeWaitsForWorkThatWentPastTheRuntime) {
  const auto pool = make_pool();
  const queue_ptr native = make_queue();
  void* const block = engine::allocate(*pool, *q, MiB, {});
  const auto kernel = write(*native, block, MiB, 1);
  free_plainly(*pool, *q, *group, block, program_work::also_native);
  EXPECT_TRUE(kernel->reached());
}

}  // namespace
}  // namespace cistern::engine
