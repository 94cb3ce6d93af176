#include "transfer/staging.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "base/size.hpp"
#include "transfer/streaming.hpp"

namespace cistern::core {
namespace {

// Hands out the parts of a copy to whichever thread asks.
class chunks {
public:
  struct chunk {
    std::size_t offset = 0;
    std::size_t bytes = 0;
  };

  chunks(std::size_t total, std::size_t each) : total_{total}, each_{each} {}

  // Empty when none is left.
  chunk next() {
    const std::size_t offset = std::min(next_.fetch_add(each_), total_);
    return {offset, std::min(each_, total_ - offset)};
  }

  void cancel() { next_ = total_; }

private:
  const std::size_t total_;
  const std::size_t each_;
  std::atomic<std::size_t> next_{0};
};

using slots = std::array<std::byte*, 2>;

// While one slot travels, the thread fills the other.
void upload(const staged_copy& copy, chunks& work, link& device, const slots& slot) {
  for (std::size_t turn = 0;; turn ^= 1U) {
    device.finish(turn);
    const auto [offset, bytes] = work.next();
    if (bytes == 0) return;
    stream_copy(slot[turn], copy.from + offset, bytes);
    device.start(turn, copy.to + offset, slot[turn], bytes);
  }
}

void download(const staged_copy& copy, chunks& work, link& device, const slots& slot) {
  chunks::chunk arriving;
  for (std::size_t turn = 0;; turn ^= 1U) {
    const chunks::chunk next = work.next();
    if (next.bytes != 0) device.start(turn, slot[turn], copy.from + next.offset, next.bytes);
    if (arriving.bytes != 0) {
      device.finish(turn ^ 1U);
      stream_copy(copy.to + arriving.offset, slot[turn ^ 1U], arriving.bytes);
    }
    if (next.bytes == 0) return;
    arriving = next;
  }
}

}  // namespace

void stage(const staged_copy& copy, crew& threads, std::span<link* const> links,
           std::span<std::byte> pinned) {
  // The link is idle until the first chunks are filled, so a short copy gets short chunks.
  constexpr std::size_t page = 4 * KiB;
  const std::size_t slot_size = round_down(pinned.size() / links.size() / 2, page);
  const std::size_t fair_share = round_up(copy.bytes / links.size() / 4, page);
  const std::size_t each = std::min(std::max(fair_share, 256 * KiB), slot_size);
  chunks work{copy.bytes, each};

  threads.run(std::min(links.size(), (copy.bytes + each - 1) / each), [&](std::size_t member) {
    link& device = *links[member];
    std::byte* const own = &pinned[2 * member * slot_size];
    std::exception_ptr failure;
    const auto attempt = [&](auto step) {
      try {
        step();
      } catch (...) {
        work.cancel();
        if (!failure) failure = std::current_exception();
      }
    };
    attempt([&] {
      (copy.way == direction::upload ? upload : download)(copy, work, device,
                                                          {own, own + slot_size});
    });
    attempt([&] { device.finish(0); });
    attempt([&] { device.finish(1); });
    if (failure) std::rethrow_exception(failure);
  });
}

}  // namespace cistern::core
