// Copies between simulated devices, which have no path to each other.
#include <numeric>

#include "engine/transfer/settings.hpp"
#include "support/engine.hpp"

namespace cistern::engine {
namespace {

// It comes first, so that it outlives what the fixture's own device keeps of its work.
struct second_device {
  simulated_machine far;
};

class Crossing : public second_device, public engine_test {
protected:
  Crossing() { replace_transfer_settings({.threads = 3, .pinned_bytes = MiB}); }

  void TearDown() override {
    blocks_.clear();
    for (const auto& home : {q->home, theirs->home}) home->trim();
    far.gpu.commands.run_all();
    EXPECT_EQ(far.gpu.commands.faults(), std::vector<std::string>{});
    engine_test::TearDown();
    EXPECT_TRUE(gpu.pins.copy().empty() && far.gpu.pins.copy().empty());
  }

  // Blocks that are freed as the test ends.
  region block_on(const queue_ptr& on, std::size_t bytes, kind memory = kind::device) {
    void* const start = engine::allocate(pool_of(*on, memory), *on, bytes, {});
    blocks_.emplace_back(start, [on](void* gone) { engine::deallocate(*on, gone); });
    return {start, bytes};
  }

  const queue_ptr theirs = far.make_queue();

private:
  std::vector<std::shared_ptr<void>> blocks_;
};

TEST_F(Crossing, BytesArriveInPlaceAtEverySizeOnEitherQueue) {
  for (const std::size_t count : {std::size_t{1}, 51 * KiB + 1, MiB + 3}) {
    for (const completion done : {completion::host_ends, completion::later}) {
      for (const queue_ptr& by : {q, theirs, make_queue(false)}) {
        std::vector<int> sent(count);
        std::vector<int> arrived(count);
        std::iota(sent.begin(), sent.end(), static_cast<int>(by->stream->id() * 1000 + count));
        const std::size_t bytes = count * sizeof(int);
        const region here = block_on(q, bytes);
        const region there = block_on(theirs, bytes);
        copy(*by, {{sent.data(), bytes}, here}, nullptr, done);
        copy(*by, {here, there}, nullptr, done);
        copy(*by, {there, {arrived.data(), bytes}}, nullptr, done).last->wait();
        EXPECT_TRUE(arrived == sent) << count;
      }
    }
  }
}

TEST_F(Crossing, AnAsynchronousCopyWaitsForBothBlocksOnTheDeviceAndTheHostGoesOn) {
  for (const kind memory : {kind::device, kind::pinned}) {
    const region from = block_on(theirs, 3 * MiB, memory);
    const region to = block_on(q, 3 * MiB);
    const queue_ptr by = make_queue();
    const auto written = far.write(*theirs, from.start, from.bytes, 7);
    const auto earlier = write(*by, to.start, to.bytes, 1);
    const auto copied = copy(*by, {from, to}, nullptr, completion::later).last;
    EXPECT_FALSE(written->reached() || earlier->reached() || copied->reached());
    verify(*by, to.start, to.bytes, 7)->wait();
  }
}

TEST_F(Crossing, APlainCopyHasFinishedWhenItReturns) {
  const region from = block_on(q, 3 * MiB);
  const region to = block_on(theirs, 3 * MiB);
  write(*q, from.start, from.bytes, 7);
  copy(*q, {from, to}, nullptr, completion::host_ends);
  far.verify(*theirs, to.start, to.bytes, 7)->wait();
}

TEST_F(Crossing, CopiesInFlightTakeTurnsInTheRing) {
  std::vector<std::pair<queue_ptr, region>> copies;
  for (int value = 0; value < 6; ++value) {
    const queue_ptr by = make_queue();
    const region from = block_on(by, 300 * KiB);
    write(*by, from.start, from.bytes, value);
    copy(*by, {from, copies.emplace_back(by, block_on(theirs, from.bytes)).second}, nullptr,
         completion::later);
  }
  for (int value = 5; value >= 0; --value) {
    const auto& [by, to] = copies[value];
    theirs->follow(*by);
    far.verify(*theirs, to.start, to.bytes, value)->wait();
  }
}

TEST_F(Crossing, AForeignBlockThatIsFreedIsNotReusedUnderTheCopy) {
  const region to = block_on(q, MiB);
  const auto tight = far.make_pool({.budget = 2 * MiB, .check = false});
  void* const from = engine::allocate(*tight, *theirs, 2 * MiB, {});
  far.write(*theirs, from, MiB, 7);
  copy(*q, {{from, MiB}, to}, nullptr, completion::later);
  engine::deallocate(*theirs, from);

  void* const next = engine::allocate(*tight, *theirs, 2 * MiB, {});
  far.write(*theirs, next, MiB, 8)->wait();
  verify(*q, to.start, MiB, 7)->wait();
  engine::deallocate(*theirs, next);
}

// With the destination's link held up, the source's has still delivered some chunks, and not all.
TEST_F(Crossing, DownloadsRunAheadOfTheUploads) {
  const region from = block_on(q, 3 * MiB);
  const region to = block_on(theirs, 3 * MiB);
  write(*q, from.start, from.bytes, 7)->wait();
  const auto gate = gpu.commands.gate();
  stream_of(theirs->home->service_queue(context_state::service::inbound)).launch({}, gate.get());
  copy(*q, {from, to}, nullptr, completion::later);
  gpu.commands.run_all();

  write(*make_queue(), from.start, from.bytes, 8)->wait();
  gpu.commands.open(*gate);
  theirs->follow(*q);
  far.verify(*theirs, to.start, 512 * KiB, 7);
  far.verify(*theirs, static_cast<std::byte*>(to.start) + MiB, 2 * MiB, 8)->wait();
}

TEST_F(Crossing, OfVeryManyChunksOnlyTheLastAreLeftInFlight) {
  replace_transfer_settings({.threads = 3, .pinned_bytes = 256 * KiB});
  const region from = block_on(q, 32 * MiB);
  const region to = block_on(theirs, 32 * MiB);
  const auto written = write(*q, from.start, from.bytes, 7);
  const auto copied = copy(*theirs, {from, to}, nullptr, completion::later).last;
  EXPECT_TRUE(written->reached() && !copied->reached());
  far.verify(*theirs, to.start, to.bytes, 7)->wait();
}

TEST_F(Crossing, ACopyInTheBackgroundFollowsTheSourcesQueue) {
  const region from = block_on(theirs, MiB);
  const region to = block_on(q, MiB);
  far.write(*theirs, from.start, MiB, 7);
  const piece whole{from, to};
  auto copied = copy_in_background(*q, {&whole, 1}, nullptr);
  gpu.commands.run_all();
  copied.get();
  verify(*q, to.start, MiB, 7)->wait();
}

TEST_F(Crossing, ARecordingQueueRefuses) {
  const region from = block_on(q, KiB);
  const region to = block_on(theirs, KiB);
  stream_of(*q).begin_recording();
  expect_error<unsupported>([&] { return copy(*q, {from, to}, nullptr, completion::later); },
                            {"between contexts or devices"});
  EXPECT_TRUE(stream_of(*q).end_recording()->empty());
}

}  // namespace
}  // namespace cistern::engine
