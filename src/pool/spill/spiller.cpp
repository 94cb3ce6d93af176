#include "pool/spill/spiller.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace cistern::core {

spiller::handle spiller::add(contents what) {
  const lock held{account_.mutex};
  return others_.insert(others_.end(), item{std::move(what)});
}

void spiller::remove(handle which) {
  std::list<item> gone;  // destroyed after the lock is released
  const lock held{account_.mutex};
  assert(which->holders == 0);
  gone.splice(gone.end(), which->device != 0 ? spillable_ : others_, which);
  if (is_on_host_only(*which)) account_.totals.spilled_bytes -= which->what.bytes;
  drop_host_block(*which);
  if (which->device != 0) link_->free(which->device, work_on(*which));
}

address spiller::hold(handle which, const std::shared_ptr<timeline>& queue, bool writes) {
  lock held{account_.mutex};
  pin(which, held);
  try {
    if (!which->arrival.met()) which->arrival.make_wait(*queue);
    note_use(*which, queue);
  } catch (...) {
    unpin(which);
    throw;
  }
  which->is_dirty = which->is_dirty || writes;
  return which->device;
}

// Under pressure the end of each use is marked at once. A later marker would make the block's
// download wait for kernels that have nothing to do with it.
void spiller::let_go(handle which, const std::shared_ptr<timeline>& queue) {
  lock held{account_.mutex};
  unpin(which);
  note_use(*which, queue);
  if (account_.totals.spilled_bytes == 0) return;
  held.unlock();
  queue->mark_now();
}

void spiller::prefetch(handle which) {
  lock held{account_.mutex};
  pin(which, held);
  unpin(which);
}

void spiller::pin(handle which, lock& held) {
  if (which->holders++ == 0 && which->device != 0) others_.splice(others_.end(), spillable_, which);
  if (which->device != 0) return;
  try {
    bring_in(*which, held);
  } catch (...) {
    if (!held) held.lock();
    unpin(which);
    throw;
  }
}

void spiller::unpin(handle which) {
  if (--which->holders == 0 && which->device != 0)
    spillable_.splice(spillable_.end(), others_, which);
}

void spiller::bring_in(item& it, lock& held) {
  held.unlock();  // the allocation may spill, or run the user's callback
  const address fresh = link_->allocate_on_device(it.what);
  held.lock();
  if (it.device != 0) return link_->free(fresh, {});  // another thread was first

  const std::shared_ptr<timeline>& inbound = link_->inbound();
  dependencies arrival;
  try {
    if (it.host != 0) {
      it.departure.make_wait(*inbound);
      link_->upload(it.host, {fresh, it.what.bytes});
    }
    arrival.add(inbound, inbound->now());
    inbound->mark_now();
  } catch (...) {
    link_->free(fresh, {});
    throw;
  }
  if (it.host != 0) {
    account_.totals.spilled_bytes -= it.what.bytes;
    account_.totals.bytes_copied_in += it.what.bytes;
  }
  it.arrival = std::move(arrival);
  it.device = fresh;
}

bool spiller::spill_one() {
  const lock held{account_.mutex};
  const auto victim = std::ranges::find_if(
      spillable_, [&](item& it) { return !it.is_dirty || it.host != 0 || give_host_block(it); });
  if (victim == spillable_.end()) return false;

  item& it = *victim;
  const range block{it.device, it.what.bytes};
  const std::shared_ptr<timeline>& outbound = link_->outbound();
  work_on(it).make_wait(*outbound);
  if (it.is_dirty) {
    link_->download(block, it.host);
    it.departure.add(outbound, outbound->now());
    account_.totals.bytes_copied_out += block.size;
    it.is_dirty = false;
  }
  link_->note_spill(block, it.what);
  link_->free(std::exchange(it.device, 0), {});
  it.uses.clear();
  others_.splice(others_.end(), spillable_, victim);
  ++account_.totals.spills;
  if (it.host != 0) account_.totals.spilled_bytes += block.size;
  return true;
}

// A block that is back on the device keeps its host block, until another needs the room.
bool spiller::give_host_block(item& it) {
  const auto allocate = [&] {
    const bool allowed =
        it.what.bytes <= saturating_sub(account_.host_limit, account_.totals.host_bytes);
    return allowed && (it.host = link_->allocate_on_host(it.what)) != 0;
  };
  if (it.what.bytes > saturating_sub(account_.host_limit, account_.totals.spilled_bytes))
    return false;
  const auto drop_a_spare = [&](std::list<item>& list) {
    const auto spare = std::find_if(list.rbegin(), list.rend(), [](item& other) {
      return other.device != 0 && other.host != 0;
    });
    if (spare == list.rend()) return false;
    drop_host_block(*spare);
    spare->is_dirty = true;
    return true;
  };
  while (!allocate()) {
    if (!drop_a_spare(others_) && !drop_a_spare(spillable_)) return false;
  }
  account_.totals.host_bytes += it.what.bytes;
  return true;
}

void spiller::drop_host_block(item& it) {
  if (it.host == 0) return;
  dependencies uploads;
  uploads.add(link_->inbound(), link_->inbound()->now());
  account_.totals.host_bytes -= it.what.bytes;
  link_->free(std::exchange(it.host, 0), uploads);
}

bool spiller::is_spilled(handle which) {
  const lock held{account_.mutex};
  return is_on_host_only(*which);
}

dependencies spiller::work_of_holders() {
  dependencies work;
  const lock held{account_.mutex};
  for (const auto* list : {&spillable_, &others_}) {
    for (const item& it : *list) {
      for (const auto& [queue, last] : it.uses) work.add(queue, queue->now());
    }
  }
  work.add(link_->outbound(), link_->outbound()->now());
  return work;
}

dependencies spiller::work_on(const item& it) {
  dependencies work = it.arrival;
  for (const auto& [queue, last] : it.uses) work.add(queue, last);
  return work;
}

// A block must not keep alive every short-lived queue that ever held it.
void spiller::note_use(item& it, const std::shared_ptr<timeline>& queue) {
  const auto known = std::ranges::find(it.uses, queue, &decltype(it.uses)::value_type::first);
  if (known != it.uses.end()) {
    known->second = queue->now();
    return;
  }
  std::erase_if(it.uses, [](const auto& use) {
    return use.first->abandoned() && use.first->poll(use.second);
  });
  it.uses.emplace_back(queue, queue->now());
}

}  // namespace cistern::core
