// Giving all of a pool's memory back to the driver, and taking it again at the same addresses.

#include <cistern/error.hpp>

#include <algorithm>

#include "base/text.hpp"
#include "pool/pool.hpp"

namespace cistern::core {

bool pool::can_suspend() const { return backing_->aliases() != nullptr; }

void pool::suspend(sleep_store& store) {
  if (suspended_) return;
  all_work().wait();
  trim(0);
  set_suspended(true);
  try {
    store.save(ranges_worth_keeping());
  } catch (...) {
    set_suspended(false);
    throw;
  }
  backing_->detach();
}

void pool::resume(sleep_store& store) {
  if (!suspended_) return;
  try {
    if (!backing_->attach() && !attach_after_trimming_others()) {
      throw out_of_memory{fmt::format(
          "out of memory: resuming needs {} of {}, which {}. Nothing is lost; make room and try "
          "again",
          format_size(backing_->reserved()), source_->description(),
          backing_->last_refusal() == backing::refusal::budget ? "the budget does not allow"
                                                               : "the driver does not have")};
    }
    store.restore();
  } catch (...) {
    backing_->detach();
    throw;
  }
  set_suspended(false);
}

bool pool::attach_after_trimming_others() {
  backing_->detach();
  for (const auto& holder : limits_.device->holders.alive()) holder->trim(0);
  return backing_->attach();
}

// Waits for any release that another thread has begun.
void pool::set_suspended(bool suspended) {
  const std::lock_guard lock{releasing_};
  suspended_ = suspended;
}

// Neighbours are copied as one. A gap of less than a page between them is sure to be mapped.
std::vector<range> pool::ranges_worth_keeping() {
  std::vector<range> blocks;
  for (queue_heap* h : all_heaps()) {
    const std::lock_guard lock{*h};
    h->blocks().for_each([&](const block& b) {
      if (b.is_live() && !h->is_discardable(b)) blocks.push_back(b);
    });
  }
  std::ranges::sort(blocks, {}, &range::start);

  const std::size_t widest_gap = std::min(source_->mappable()->page_size(), 512 * KiB);
  std::vector<range> joined;
  for (const range b : blocks) {
    if (joined.empty() || b.start - joined.back().end() >= widest_gap) joined.push_back(b);
    joined.back().size = b.end() - joined.back().start;
  }
  return joined;
}

}  // namespace cistern::core
