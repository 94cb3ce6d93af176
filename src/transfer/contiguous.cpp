#include "transfer/contiguous.hpp"

#include "transfer/engine.hpp"

namespace cistern::detail {

// A CPU device has better use for them.
std::size_t copying_threads(const queue_state& q) {
  const transfer_options limits = get_transfer_options();
  return limits.stage_on_cpu || q.home->device.info.type != "cpu" ? limits.threads : 1;
}

// One thread is slower than the runtime's own staging.
bool is_worth_staging(const queue_state& q, std::size_t bytes) {
  return bytes >= get_transfer_options().staging_threshold && copying_threads(q) >= 2 &&
         q.home->device.info.pinned_memory;
}

void copy_staged(queue_state& q, sequence& commands, const kernels::piece& p, core::direction way) {
  const transfer_options limits = get_transfer_options();
  const std::size_t pinned = limits.pinned_bytes / 5 * 4;  // the rest is for batches

  commands.wait();
  try {
    engine::lease lease{q, pinned, limits.pinned_bytes};
    commands.note_time();
    lease.stage({way, p.to, p.from, p.bytes}, limits.threads);
    commands.note_time();
  } catch (const out_of_memory&) {
    commands.copy(p.to, p.from, p.bytes);
  }
}

}  // namespace cistern::detail
