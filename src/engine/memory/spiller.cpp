#include "engine/memory/spiller.hpp"

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

using service = context_state::service;

std::size_t host_bytes_needed(const spill_item& it) {
  return it.is_dirty && it.host == 0 ? it.bytes : 0;
}

allocation_options options_of(const spill_item& it) { return it.site.options(it.alignment); }

// Copies a whole block on a service queue. Any queue that uses the target is ordered after that.
void move_contents(queue_state& on, core::address from, core::address to, std::size_t bytes) {
  const observed_transfer observed{"move a spillable buffer", bytes};
  on.stream->copy({static_cast<std::byte*>(core::pointer_to(to)),
                   static_cast<const std::byte*>(core::pointer_to(from)), bytes},
                  nullptr);
  resource::holding(core::pointer_to(to))->blocks().live.edit(to, [&](core::block_record& record) {
    record.ready.add(on.order, on.order->now());
  });
  on.stream->flush();
  on.report_errors();
}

}  // namespace

// An item's place in the three indexes follows from its state. While this lives, the item is in
// none of them and its state may change.
class spiller::unlisted {
public:
  unlisted(spiller& owner, spill_item& it) : owner_{owner}, it_{it} {
    if (it_.places.unheld.leave(owner_.unheld_))
      owner_.unheld_bytes_.set(owner_.unheld_bytes() - it_.bytes);
    it_.places.by_need.leave(owner_.unheld_by_need_);
    it_.places.with_host_copy.leave(owner_.with_host_copy_);
  }
  unlisted(const unlisted&) = delete;
  unlisted& operator=(const unlisted&) = delete;
  ~unlisted() {
    if (it_.device == 0) return;
    if (it_.host != 0) it_.places.with_host_copy.enter(owner_.with_host_copy_, {0, it_.stamp}, it_);
    if (it_.holders != 0) return;
    it_.places.unheld.enter(owner_.unheld_, {0, it_.stamp}, it_);
    it_.places.by_need.enter(owner_.unheld_by_need_, {host_bytes_needed(it_), it_.stamp}, it_);
    owner_.unheld_bytes_.set(owner_.unheld_bytes() + it_.bytes);
  }

private:
  spiller& owner_;
  spill_item& it_;
};

core::address spiller::hold(spill_item& it, queue_state& q, bool writes) {
  lock guard{mutex_};
  begin_use(it, guard);
  try {
    pool_.blocks().live.declare(q.order, it.device);
  } catch (...) {
    end_use(it);
    throw;
  }
  it.is_dirty = it.is_dirty || writes;
  return it.device;
}

// Under pressure the end of each use is marked at once. A later marker would make the block's
// download wait for kernels that have nothing to do with it.
void spiller::let_go(spill_item& it, queue_state& q) {
  lock guard{mutex_};
  end_use(it);
  if (totals_.spilled_bytes == 0) return;
  guard.unlock();
  q.order->mark_now();
}

void spiller::prefetch(spill_item& it) {
  lock guard{mutex_};
  begin_use(it, guard);
  end_use(it);
}

void spiller::begin_use(spill_item& it, lock& guard) {
  {
    const unlisted changing{*this, it};
    ++it.holders;
  }
  try {
    if (it.device == 0) bring_in(it, guard);
  } catch (...) {
    if (!guard) guard.lock();
    end_use(it);
    throw;
  }
}

// Work that uses a block is submitted while it is held, so later work of its users does not count.
void spiller::end_use(spill_item& it) {
  const unlisted changing{*this, it};
  it.stamp = pool_.device.memory.next_spill_stamp();
  if (--it.holders != 0 || it.device == 0) return;
  pool_.blocks().live.edit(it.device, [](core::block_record& record) { record.come_to_rest(); });
}

void spiller::bring_in(spill_item& it, lock& guard) {
  queue_state& inbound = pool_.context.service_queue(service::inbound);
  guard.unlock();  // the allocation may spill, or run the user's callback
  const core::address fresh = core::address_of(pool_.allocate(inbound, it.bytes, options_of(it)));
  guard.lock();
  core::budget::transfer_guard moving{*pool_.blocks().held.bounds.device};
  moving.note_movement();
  if (it.device != 0) return pool_.free_now(inbound, fresh);  // another thread was first
  try {
    if (it.host != 0) {
      resource::holding(core::pointer_to(it.host))->blocks().live.declare(inbound.order, it.host);
      move_contents(inbound, it.host, fresh, it.bytes);
    }
    inbound.order->mark_now();
  } catch (...) {
    pool_.free_now(inbound, fresh);
    throw;
  }
  pool_.blocks().live.edit(
      fresh, [&](core::block_record& record) { record.users = std::move(it.users_while_away); });
  if (it.host != 0) {
    totals_.spilled_bytes -= it.bytes;
    totals_.bytes_copied_in += it.bytes;
  }
  const unlisted changing{*this, it};
  it.device = fresh;
}

bool spiller::spill_one() {
  const lock guard{mutex_};
  if (unheld_.empty() || is_paused_) return false;
  for (const bool oldest : {true, false}) {
    spill_item& it = oldest ? *unheld_.begin()->second : *unheld_by_need_.begin()->second;
    if (host_bytes_needed(it) != 0 && !give_host_block(it)) continue;
    spill(it);
    return true;
  }
  return false;
}

void spiller::spill(spill_item& it) {
  queue_state& outbound = pool_.context.service_queue(service::outbound);
  const unlisted changing{*this, it};
  core::block_record record = pool_.blocks().live.describe(it.device)->record;
  record.work().order_before(*outbound.order);
  if (it.is_dirty) {
    move_contents(outbound, it.device, it.host, it.bytes);
    totals_.bytes_copied_out += it.bytes;
    it.is_dirty = false;
  }
  const allocation_options options = options_of(it);
  process::get().trace.record(core::recorded_event::action::spill, pool_, outbound,
                              {it.device, it.bytes}, &options);
  // The outbound queue now stands for all the users.
  pool_.blocks().live.edit(it.device, [](core::block_record& r) { r.last_use.clear(); });
  it.users_while_away = std::move(record.users);
  free_device_block(it);
  ++totals_.spills;
  if (it.host != 0) totals_.spilled_bytes += it.bytes;
}

// Another thread that is short of memory must look again before it gives up.
void spiller::free_device_block(spill_item& it) {
  core::budget::transfer_guard moving{*pool_.blocks().held.bounds.device};
  moving.note_movement();
  queue_state& outbound = pool_.context.service_queue(service::outbound);
  const core::address block = std::exchange(it.device, 0);
  if (pool_.holds.empty() || !pool_.holds.defer_free(outbound, block))
    pool_.free_now(outbound, block);
}

bool spiller::give_host_block(spill_item& it) {
  if (it.bytes > core::saturating_sub(host_limit_, totals_.spilled_bytes)) return false;
  resource& pinned = pool_.context.default_pool(kind::pinned);
  queue_state& outbound = pool_.context.service_queue(service::outbound);
  void* block = nullptr;
  do {
    if (it.bytes <= core::saturating_sub(host_limit_, totals_.host_bytes))
      block = pinned.allocate(outbound, it.bytes, options_of(it), effort::best);
  } while (block == nullptr && drop_a_spare());
  if (block == nullptr) return false;
  const unlisted changing{*this, it};
  it.host = core::address_of(block);
  totals_.host_bytes += it.bytes;
  return true;
}

bool spiller::drop_spare_host_copy() {
  const lock guard{mutex_};
  return drop_a_spare();
}

// The block that was held last is the one that will be spilled last.
bool spiller::drop_a_spare() {
  if (with_host_copy_.empty()) return false;
  spill_item& spare = *with_host_copy_.rbegin()->second;
  const unlisted changing{*this, spare};
  spare.is_dirty = true;
  drop_host_block(spare);
  return true;
}

void spiller::drop_host_block(spill_item& it) {
  if (it.host == 0) return;
  const core::address host = std::exchange(it.host, 0);
  totals_.host_bytes -= it.bytes;
  resource::holding(core::pointer_to(host))
      ->free_now(pool_.context.service_queue(service::outbound), host);
}

void spiller::remove(spill_item& it) {
  const lock guard{mutex_};
  assert(it.holders == 0);
  const unlisted changing{*this, it};
  if (it.device == 0 && it.host != 0) totals_.spilled_bytes -= it.bytes;
  if (it.device != 0) free_device_block(it);
  drop_host_block(it);
}

bool spiller::is_spilled(const spill_item& it) {
  const lock guard{mutex_};
  return it.device == 0 && it.host != 0;
}

std::optional<std::uint64_t> spiller::oldest_stamp() {
  const lock guard{mutex_};
  return unheld_.empty() ? std::nullopt : std::optional{unheld_.begin()->second->stamp};
}

void spiller::set_paused(bool paused) {
  const lock guard{mutex_};
  is_paused_ = paused;
}

spill_statistics spiller::stats() {
  const lock guard{mutex_};
  return totals_;
}

}  // namespace cistern::engine
