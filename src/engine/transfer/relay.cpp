#include "engine/transfer/relay.hpp"

#include <sys/mman.h>

#include "base/life.hpp"
#include "engine/transfer/settings.hpp"

namespace cistern::engine {
namespace {

using core::marker_ptr;

// Nothing overlaps the first download or the last upload, so a copy is cut into several chunks.
// Starting one takes about as long as the link needs for the smallest.
constexpr std::size_t least_chunks = 8;
constexpr std::size_t smallest_chunk = 256 * core::KiB;

// A runtime walks a chain of waiting commands by recursion, so none may be endless.
constexpr std::size_t most_chunks_in_flight = 512;

// What a command must still wait for in order to follow `earlier`, or null.
core::marker* left_of(const marker_ptr& earlier, bool host_waits) {
  if (!earlier || earlier->reached()) return nullptr;
  if (!host_waits) return earlier.get();
  earlier->wait();
  return nullptr;
}

}  // namespace

relay::~relay() {
  if (!core::exiting) core::warn_on_failure([&] { release_memory(); });
}

marker_ptr relay::copy(const legs& via, const core::byte_copy& what, bool may_block) {
  const std::lock_guard lock{mutex_};
  const std::size_t slot_size =
      core::round_down(transfer_settings().pinned_bytes / 5, 4 * core::KiB);
  if (ring_.size() != slots * slot_size) take_memory(slots * slot_size);

  const std::size_t chunk = std::min(
      core::round_up(core::divide_up(what.bytes, least_chunks), smallest_chunk), slot_size);
  const std::size_t chunks = core::divide_up(what.bytes, chunk);
  const std::size_t first = std::exchange(next_chunk_, next_chunk_ + chunks);
  const bool blocks = may_block || !is_read_in_order_by(via.destination);

  const auto host_waits = [&](std::size_t n) {
    return blocks || chunks - n > most_chunks_in_flight;
  };
  const auto emptied = [&](std::size_t n) -> marker_ptr& { return emptied_[(first + n) % slots]; };
  const auto slot = [&](std::size_t n) { return &ring_[(first + n) % slots * slot_size]; };
  const auto size = [&](std::size_t n) { return std::min(chunk, what.bytes - n * chunk); };
  const auto download = [&](std::size_t n) {
    return via.down.copy({slot(n), what.from + n * chunk, size(n)},
                         left_of(emptied(n), host_waits(n)));
  };

  // The downloads stay one ahead, so that both links are busy while the host waits.
  marker_ptr next = download(0);
  for (std::size_t n = 0; n < chunks; ++n) {
    const marker_ptr filled = std::exchange(next, n + 1 < chunks ? download(n + 1) : nullptr);
    emptied(n) =
        via.up.copy({what.to + n * chunk, slot(n), size(n)}, left_of(filled, host_waits(n)));
  }
  return emptied(chunks - 1);
}

// A GPU's driver may read a source that it takes for pageable as the copy is submitted.
bool relay::is_read_in_order_by(const core::device_facts& destination) const {
  return destination.is_cpu() ||
         (is_pinned_ && destination.info.backend == context_.owner().facts().info.backend);
}

std::size_t relay::trim() {
  const std::lock_guard lock{mutex_};
  return release_memory();
}

void relay::take_memory(std::size_t bytes) {
  release_memory();
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    throw out_of_memory{fmt::format("out of memory: the host has no {} to relay a copy through",
                                    core::format_size(bytes))};
  }
  ring_ = {static_cast<std::byte*>(start), bytes};
  madvise(start, bytes, MADV_HUGEPAGE);  // they are faster to pin
  // After a fork, a write would otherwise move this process to a page that the device never sees.
  is_pinned_ =
      madvise(start, bytes, MADV_DONTFORK) == 0 && context_.pin({core::address_of(start), bytes});
}

std::size_t relay::release_memory() {
  if (ring_.empty()) return 0;
  for (marker_ptr& upload : emptied_) {
    if (upload) upload->wait();
    upload.reset();
  }
  if (std::exchange(is_pinned_, false)) context_.unpin(core::address_of(ring_.data()));
  munmap(ring_.data(), ring_.size());
  return std::exchange(ring_, {}).size();
}

}  // namespace cistern::engine
