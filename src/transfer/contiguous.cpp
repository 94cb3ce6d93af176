#include "transfer/contiguous.hpp"

#include <cstring>

#include "transfer/engine.hpp"

namespace cistern::detail {
namespace {

// A CPU device has better use for them.
std::size_t threads_under(const transfer_options& limits, const queue_state& q) {
  return limits.stage_on_cpu || !q.home->device.is_cpu ? limits.threads : 1;
}

}  // namespace

std::size_t copying_threads(const queue_state& q) {
  return threads_under(get_transfer_options(), q);
}

// One thread is slower than the runtime's own staging.
bool is_worth_staging(const queue_state& q, std::size_t bytes) {
  const transfer_options limits = get_transfer_options();
  return bytes >= limits.staging_threshold && threads_under(limits, q) >= 2 &&
         q.home->device.can_stage;
}

void copy_directly(const queue_state& q, sequence& commands, const kernels::piece& p) {
  using sycl::usm::alloc;
  if (portability::orders_host_copies(q.home->device.device))
    return commands.copy(p.to, p.from, p.bytes);

  bool pageable = false;
  for (const std::byte* end : {p.from, static_cast<const std::byte*>(p.to)}) {
    const alloc type = sycl::get_pointer_type(end, q.home->context);
    if (type == alloc::device || type == alloc::shared) return commands.copy(p.to, p.from, p.bytes);
    pageable = pageable || type == alloc::unknown;
  }
  if (pageable) {
    commands.wait();
    commands.note_time();
    std::memcpy(p.to, p.from, p.bytes);
    commands.note_time();
    return;
  }
  commands.submit(
      [&](sycl::queue& on, const event_list& after) { return kernels::copy(on, after, p); });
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
    copy_directly(q, commands, p);
  }
}

}  // namespace cistern::detail
