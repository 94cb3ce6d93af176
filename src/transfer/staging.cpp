#include "transfer/staging.hpp"

#include <algorithm>
#include <atomic>
#include <deque>
#include <vector>

#include "base/size.hpp"
#include "transfer/streaming.hpp"

namespace cistern::core {
namespace {

// Small chunks get the link started early. Neighbouring ones travel as one copy, so they cost no
// more calls than large ones.
constexpr std::size_t largest_chunk = 256 * KiB;
constexpr std::size_t largest_trip = 4 * MiB;
constexpr std::size_t trips_in_flight = 3;

// Every chunk is handled twice, by the host and by the device: for an upload in that order, and for
// a download in the other. The first may run one lap of the ring ahead of the second.
class ring {
public:
  ring(const staged_copy& copy, std::span<std::byte> pinned)
      : copy_{copy},
        pinned_{pinned.data()},
        chunk_{std::min(largest_chunk, round_down(pinned.size() / 8, 4 * KiB))},
        chunks_{divide_up(copy.bytes, chunk_)},
        host_done_(pinned.size() / chunk_) {}

  [[nodiscard]] std::size_t chunks() const { return chunks_; }
  void cancel() { cancelled_ = true; }

  void help() {
    ++helpers_;
    while (next_for_host_ < chunks_ && !cancelled_) {
      if (!copy_one_chunk()) std::this_thread::yield();
    }
  }

  void drive(link& device) {
    const std::size_t lead = copy_.way == direction::download ? slots() : 0;
    const std::size_t longest = std::clamp<std::size_t>(chunks_ / 16, 1, largest_trip / chunk_);
    std::deque<std::size_t> trips;  // the chunk after each
    for (std::size_t started = 0, host_done = 0; device_done_ < chunks_ || host_done < chunks_;) {
      while (host_done < chunks_ && host_done_[host_done % slots()] > host_done) ++host_done;
      const std::size_t lap_end = started + slots() - started % slots();
      const std::size_t end = std::min({host_done + lead, chunks_, lap_end, started + longest});
      if (end > started && trips.size() < trips_in_flight) {
        start_trip(device, started, end);
        trips.push_back(started = end);
      } else if (!trips.empty() && device.retire_oldest()) {
        device_done_ = trips.front();
        trips.pop_front();
      } else if (helpers_ >= enough_helpers || !copy_one_chunk()) {
        std::this_thread::yield();
      }
    }
  }

private:
  // With fewer, the driver's own copying is worth more than its quick reactions.
  static constexpr std::size_t enough_helpers = 4;

  [[nodiscard]] std::size_t slots() const { return host_done_.size(); }
  [[nodiscard]] std::byte* slot_of(std::size_t chunk) const {
    return pinned_ + chunk % slots() * chunk_;
  }
  [[nodiscard]] std::size_t bytes_in(std::size_t first, std::size_t end) const {
    return std::min(end * chunk_, copy_.bytes) - first * chunk_;
  }

  // False if none is ready.
  bool copy_one_chunk() {
    const bool up = copy_.way == direction::upload;
    std::size_t chunk = next_for_host_;
    if (chunk >= std::min(device_done_ + (up ? slots() : 0), chunks_)) return false;
    if (!next_for_host_.compare_exchange_strong(chunk, chunk + 1)) return true;
    stream_copy(up ? slot_of(chunk) : copy_.to + chunk * chunk_,
                up ? copy_.from + chunk * chunk_ : slot_of(chunk), bytes_in(chunk, chunk + 1));
    finish_streaming();
    host_done_[chunk % slots()] = chunk + 1;
    return true;
  }

  void start_trip(link& device, std::size_t first, std::size_t end) const {
    if (copy_.way == direction::upload) {
      device.start(copy_.to + first * chunk_, slot_of(first), bytes_in(first, end));
    } else {
      device.start(slot_of(first), copy_.from + first * chunk_, bytes_in(first, end));
    }
  }

  const staged_copy copy_;
  std::byte* const pinned_;
  const std::size_t chunk_;
  const std::size_t chunks_;
  std::vector<std::atomic<std::size_t>> host_done_;  // by slot: one past the latest chunk done
  std::atomic<std::size_t> next_for_host_{0};
  std::atomic<std::size_t> device_done_{0};
  std::atomic<std::size_t> helpers_{0};
  std::atomic<bool> cancelled_{false};
};

}  // namespace

void stage(const staged_copy& copy, link& device, std::span<std::byte> pinned, crew& helpers,
           std::size_t threads) {
  ring work{copy, pinned};
  helpers.run(std::min(threads, work.chunks() / 2 + 1), [&](std::size_t member) {
    if (member != 0) return work.help();
    try {
      work.drive(device);
    } catch (...) {
      work.cancel();
      device.wait_for_all();
      throw;
    }
  });
}

}  // namespace cistern::core
