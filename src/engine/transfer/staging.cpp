#include "engine/transfer/staging.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <deque>
#include <utility>
#include <vector>

#include "base/size.hpp"
#include "base/spin.hpp"
#include "engine/transfer/streaming.hpp"
#include "heap/block.hpp"

namespace cistern::core {
namespace {

// A thread copies a chunk at a time. Small ones get the link started early, and end together.
constexpr std::size_t smallest_chunk = 32 * KiB;
constexpr std::size_t largest_chunk = 256 * KiB;

// Neighbouring chunks travel as one trip. Starting one takes as long as the link needs for the
// smallest.
constexpr std::size_t smallest_trip = 256 * KiB;
constexpr std::size_t largest_trip = 4 * MiB;
constexpr std::size_t trips_in_flight = 3;

// Filling the shared cache is half as fast as streaming, so fewer threads would starve the link.
// Each thread streams its first chunk, to get the link started.
constexpr std::size_t threads_for_shared_cache = 12;
constexpr std::size_t bytes_for_shared_cache = 8 * MiB;

// Whole rows where they fit, so that a trip can be one two-dimensional copy.
std::size_t chunk_for(const strided& pageable, std::size_t ring_bytes) {
  const std::size_t wanted =
      std::clamp(std::bit_floor(pageable.bytes() / 128), smallest_chunk, largest_chunk);
  const std::size_t most = std::min(wanted, std::bit_floor(ring_bytes / 2));
  return pageable.row_bytes <= most ? most - most % pageable.row_bytes : most;
}

// Every chunk is handled twice, by the host and by the device: for an upload in that order, and for
// a download in the other. The first may run one lap of the ring ahead of the second.
class ring {
public:
  ring(direction way, const host_end& host, std::span<std::byte> pinned)
      : uploads_{way == direction::upload},
        host_{host},
        pinned_{pinned.data()},
        chunk_{std::min(host.chunk, std::bit_floor(pinned.size() / 2))},
        chunks_{divide_up(host.bytes, chunk_)},
        host_done_(pinned.size() / chunk_) {}

  [[nodiscard]] std::size_t chunks() const { return chunks_; }
  void cancel() { cancelled_ = true; }

  void help() {
    ++helpers_;
    for (spinner idle; next_for_host_ < chunks_ && !cancelled_;) {
      if (!copy_one_chunk()) idle.pause();
    }
  }

  void drive(link& device) {
    std::deque<std::size_t> trips;  // the chunk after each
    std::size_t started = 0;
    std::size_t host_done = 0;
    for (spinner idle; (device_done_ < chunks_ || host_done < chunks_) && !cancelled_;) {
      while (host_done < chunks_ && host_done_[host_done % slots()] > host_done) ++host_done;
      const std::size_t end =
          trips.size() < trips_in_flight ? end_of_trip(started, host_done) : started;
      if (end > started) {
        device.start(started * chunk_, {slot_of(started), bytes_in(started, end)});
        trips.push_back(started = end);
      } else if (!trips.empty() && device.retire_oldest()) {
        device_done_ = trips.front();
        trips.pop_front();
      } else if (helpers_ >= enough_helpers || !copy_one_chunk()) {
        idle.pause();
      }
    }
  }

private:
  // With fewer helpers, the calling thread copies too, and so reacts to the device less quickly.
  static constexpr std::size_t enough_helpers = 4;

  [[nodiscard]] std::size_t slots() const { return host_done_.size(); }
  [[nodiscard]] std::byte* slot_of(std::size_t chunk) const {
    return pinned_ + chunk % slots() * chunk_;
  }
  [[nodiscard]] std::size_t bytes_in(std::size_t first, std::size_t end) const {
    return std::min(end * chunk_, host_.bytes) - first * chunk_;
  }

  // `first` if no trip is worth starting yet. An upload takes what is ready. A download's trips
  // grow and then shrink, since the host has nothing to do during the first, nor the link after the
  // last.
  [[nodiscard]] std::size_t end_of_trip(std::size_t first, std::size_t host_done) const {
    const std::size_t least =
        std::clamp<std::size_t>(slots() / 2, 1, divide_up(smallest_trip, chunk_));
    const std::size_t wanted = uploads_ ? chunks_ : std::min(first, (chunks_ - first) / 2);
    const std::size_t most = std::clamp(wanted, least, std::max(least, largest_trip / chunk_));
    const std::size_t limit = std::min(chunks_, first + slots() - first % slots());
    const std::size_t end = std::min({host_done + (uploads_ ? 0 : slots()), first + most, limit});
    return end >= std::min(first + least, limit) ? end : first;
  }

  // False if none is ready.
  bool copy_one_chunk() {
    std::size_t chunk = next_for_host_;
    if (chunk >= std::min(device_done_ + (uploads_ ? slots() : 0), chunks_)) return false;
    if (!next_for_host_.compare_exchange_strong(chunk, chunk + 1)) return true;
    host_.copy(chunk * chunk_, {slot_of(chunk), bytes_in(chunk, chunk + 1)});
    host_done_[chunk % slots()] = chunk + 1;
    return true;
  }

  const bool uploads_;
  const host_end& host_;
  std::byte* const pinned_;
  const std::size_t chunk_;
  const std::size_t chunks_;
  std::vector<std::atomic<std::size_t>> host_done_;  // by slot: one past the latest chunk done
  alignas(64) std::atomic<std::size_t> next_for_host_{0};
  alignas(64) std::atomic<std::size_t> device_done_{0};
  std::atomic<std::size_t> helpers_{0};
  std::atomic<bool> cancelled_{false};
};

void fill_slot(const strided& pageable, std::size_t offset, std::span<std::byte> slot, auto copy) {
  std::byte* next = slot.data();
  pageable.for_each_part(offset, slot.size(), [&](std::byte* part, std::size_t bytes) {
    copy(std::exchange(next, next + bytes), part, bytes);
  });
}

// The cache lines at a row's ends are written only in part, so they must be read first.
void empty_slot(const strided& pageable, std::size_t offset, std::span<std::byte> slot) {
  constexpr std::size_t rows_ahead = 8;
  const std::size_t ahead = rows_ahead * pageable.pitch();
  std::byte* next = slot.data();
  pageable.for_each_part(offset, slot.size(), [&](std::byte* part, std::size_t bytes) {
    __builtin_prefetch(pointer_to(address_of(part) + ahead), 1);
    __builtin_prefetch(pointer_to(address_of(part) + ahead + bytes - 1), 1);
    stream_copy(part, std::exchange(next, next + bytes), bytes);
  });
}

}  // namespace

void stage(direction way, const host_end& host, link& device, std::span<std::byte> pinned,
           thread_pool& helpers, std::size_t threads) {
  ring work{way, host, pinned};
  const std::size_t useful = work.chunks() < 4 ? 1 : std::min(threads, work.chunks() + 1);
  try {
    helpers.run(useful, [&](std::size_t member) {
      try {
        member == 0 ? work.drive(device) : work.help();
      } catch (...) {
        work.cancel();
        throw;
      }
    });
  } catch (...) {
    device.wait_for_all();
    throw;
  }
}

void stage(direction way, const strided& pageable, link& device, std::span<std::byte> pinned,
           thread_pool& helpers, std::size_t threads) {
  const std::size_t chunk = chunk_for(pageable, pinned.size());
  const bool uses_shared_cache =
      threads >= threads_for_shared_cache && pageable.bytes() >= bytes_for_shared_cache;
  const auto copy = [&](std::size_t offset, std::span<std::byte> slot) {
    const bool is_cached = uses_shared_cache && offset >= threads * chunk;
    way == direction::upload
        ? fill_slot(pageable, offset, slot, is_cached ? copy_to_shared_cache : stream_copy)
        : empty_slot(pageable, offset, slot);
    finish_streaming();
  };
  stage(way, {pageable.bytes(), chunk, std::cref(copy)}, device, pinned, helpers, threads);
}

}  // namespace cistern::core
