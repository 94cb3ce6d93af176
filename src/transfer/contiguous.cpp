#include "transfer/contiguous.hpp"

#include <algorithm>

#include "transfer/engine.hpp"

namespace cistern::detail {

// One thread is slower than the runtime's own staging, and on a CPU device any is slower than none.
bool is_worth_staging(const queue_state& q, std::size_t bytes) {
  const transfer_options limits = get_transfer_options();
  return bytes >= limits.staging_threshold && limits.threads >= 2 &&
         q.home->device.info.pinned_memory &&
         (limits.stage_on_cpu || q.home->device.info.type != "cpu");
}

void copy_staged(queue_state& q, sequence& commands, const kernels::piece& p, core::direction way) {
  const transfer_options limits = get_transfer_options();
  constexpr std::size_t least_per_thread = 128 * core::KiB;
  const std::size_t threads =
      std::clamp<std::size_t>(limits.threads, 1, limits.pinned_bytes / least_per_thread);
  const std::size_t pinned = std::min(limits.pinned_bytes, 2 * threads * core::largest_slot);

  commands.wait();
  try {
    engine::lease lease{q, pinned, limits.pinned_bytes};
    commands.note_time();
    lease.stage({way, p.to, p.from, p.bytes}, threads);
    commands.note_time();
  } catch (const out_of_memory&) {
    commands.copy(p.to, p.from, p.bytes);
  }
}

}  // namespace cistern::detail
