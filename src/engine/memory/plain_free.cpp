#include "engine/memory/plain_free.hpp"

#include "base/spin.hpp"
#include "engine/memory/blocks.hpp"
#include "engine/process.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::engine {
namespace {

// False if the device has no byte to spare for it.
bool wait_by_freeing(const resource& from) {
  core::memory_source& driver = from.context.api.source(kind::device);
  const core::range victim{driver.allocate(core::granule, core::granule), core::granule};
  if (victim.start != 0) driver.release(victim);
  return victim.start != 0;
}

// It only asks, since a host task may hold that work back until the free has returned. A marker
// would order the independent commands of an out-of-order queue.
bool finishes_in_time(resource& from, const queue_set& queues, const void* pointer) {
  const std::string_view backend = from.device.info.backend;
  const auto patience = core::patience_of_plain_free(backend);
  if (patience == patience.zero() || !from.blocks().held.settings.caching ||
      queues.recording_member() != nullptr ||
      from.find(core::address_of(pointer)).value_or(core::range{}).size <=
          core::largest_freed_without_wait(backend, from.memory))
    return false;
  auto busy = queues.streams();
  for (const auto& s : busy) s->flush();
  return core::spin_for(patience, [&] {
    std::erase_if(busy, [](const auto& s) { return s->is_idle(); });
    return busy.empty() && queues.former_work_is_done();
  });
}

}  // namespace

slab_layout layout_for_plain_frees(const device_state& device) {
  return device.facts.free_waits_for_device ? slab_layout::shared_slabs
                                            : slab_layout::one_block_each;
}

void free_plainly(resource& from, queue_state& quiet, queue_state& group, void* pointer,
                  program_work work) {
  if (core::forked) return;
  const bool can_ask = work == program_work::on_its_queues;
  const auto is_idle = [&] { return group.group->is_known_idle(); };
  bool finished = can_ask && (is_idle() || finishes_in_time(from, *group.group, pointer));
  if (!finished && from.device.facts.free_waits_for_device) {
    // Short kernels end sooner than the driver's own free would.
    finished = (can_ask && core::spin_for(std::chrono::microseconds{200}, is_idle)) ||
               wait_by_freeing(from);
  } else if (!finished) {
    // Check mode keeps the block from the driver, to see whether it is written to.
    if (from.checks() == nullptr && from.free_by_driver(quiet, core::address_of(pointer))) return;
    finished = work != program_work::queues_are_locked &&
               std::ranges::all_of(group.group->streams(), &core::stream::wait_for_driver);
  }
  deallocate(&from, finished ? quiet : group, pointer);
}

}  // namespace cistern::engine
