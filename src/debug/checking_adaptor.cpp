#include "debug/checking_adaptor.hpp"

#include <algorithm>
#include <utility>

#include "backend/backend.hpp"
#include "base/text.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

constexpr unsigned char fresh_pattern = 0xFF;  // NaN as any floating-point type, -1 as an integer
constexpr unsigned char guard_pattern = 0xFD;
constexpr unsigned char freed_pattern = 0xDD;

constexpr std::size_t guard_size = 1024;
constexpr std::size_t quarantine_size = 64 * core::MiB;

}  // namespace

class checking_adaptor::checkout {
public:
  checkout(checking_adaptor& owner, block_list& home) : owner_{owner}, home_{home} {}
  checkout(const checkout&) = delete;
  checkout& operator=(const checkout&) = delete;

  ~checkout() {
    const std::lock_guard lock{owner_.mutex_};
    home_.splice(home_.begin(), blocks);
  }

  void move_to(block_list& list, block_list::iterator which) {
    const std::lock_guard lock{owner_.mutex_};
    list.splice(list.end(), blocks, which);
  }

  block_list blocks;

private:
  checking_adaptor& owner_;
  block_list& home_;
};

checking_adaptor::checking_adaptor(std::shared_ptr<resource> next, pool_state& pool)
    : resource_adaptor{std::move(next)},
      pool_{pool},
      patterns_{pool.context, pool.device.device, pool.memory} {
  ++process::get().checking_pools;
}

checking_adaptor::~checking_adaptor() { --process::get().checking_pools; }

// The block is idle, so that its patterns are written before the caller gets it.
core::address checking_adaptor::allocate(queue_state& q, std::size_t bytes,
                                         const allocation_options& options) {
  advance();
  const std::size_t front = std::max(guard_size, options.alignment);
  core::range whole{0, front + core::round_up(bytes, core::granule) + guard_size};
  allocation_options idle = options;
  idle.ready = readiness::idle;
  do {
    whole.start = upstream_->allocate(q, whole.size, idle);
  } while (whole.start == 0 && empty_quarantine());
  if (whole.start == 0) return 0;

  const core::range user{whole.start + front, bytes};
  try {
    patterns_.write({whole.start, front}, guard_pattern);
    patterns_.write(user, fresh_pattern);
    patterns_.write({user.end(), whole.end() - user.end()}, guard_pattern);
  } catch (...) {
    pool_.blocks().deallocate_idle(whole.start);
    throw;
  }
  const std::lock_guard lock{mutex_};
  records_.emplace(user.start,
                   record{whole, user, bytes, std::string{options.label}, options.place});
  ++user_.live_blocks;
  user_.live_bytes += bytes;
  user_.peak_live_bytes = std::max(user_.peak_live_bytes, user_.live_bytes);
  return user.start;
}

// Poison must land after the block's last use and before any stray write, yet a free submits
// nothing. So it lands at once if the host can do it and the queue is idle; else ahead of the
// queue's next submission through Cistern; else once the block's work is seen to have finished.
void checking_adaptor::deallocate(queue_state& q, core::address start,
                                  const std::shared_ptr<core::timeline>& events) {
  checkout freed{*this, unpoisoned_};
  std::unique_lock lock{mutex_};
  const auto found = records_.find(start);
  if (found == records_.end() || found->second.freed) reject_free(start);
  record& r = found->second;
  freed.blocks.push_back({&r, *pool_.blocks().work_at_free(q.order, r.whole.start, events)});
  r.freed = true;
  --user_.live_blocks;
  user_.live_bytes -= r.user.size;
  quarantined_bytes_ += r.whole.size;
  lock.unlock();

  core::dependencies& work = freed.blocks.front().work;
  const bool only_this_queue =
      !pool_.blocks().is_suspended() && q.order->in_order() && work.precede(*q.order);
  if (only_this_queue && patterns_.works_on_host() && !exiting && !q.timeline->has_native_work() &&
      backend::is_known_idle(q.queue)) {
    work = {};
    poison(r);
    return freed.move_to(poisoned_, freed.blocks.begin());
  }
  if (only_this_queue && pool_.memory != kind::host && patterns_.is_beside(*q.home)) {
    q.defer([this, alive = pool_.weak_from_this(), start](queue_state& later) {
      if (const auto owner = alive.lock()) poison_in_queue_order(later, start);
    });
  }
  freed.move_to(unpoisoned_, freed.blocks.begin());
}

// Under the lock.
void checking_adaptor::reject_free(core::address start) {
  const auto below = records_.upper_bound(start);
  const bool inside = below != records_.begin() && std::prev(below)->second.whole.contains(start);
  const std::string finding =
      fmt::format("{} at {}{}", records_.contains(start) ? "double free" : "foreign or double free",
                  core::pointer_to(start), inside ? ", in " + name(std::prev(below)->second) : "");
  process::get().report_finding(finding);
  throw invalid_pointer{finding};
}

// What lies beyond the size in use is guard, and stays so.
void checking_adaptor::poison(const record& r) {
  patterns_.write({r.user.start, r.in_use}, freed_pattern);
  inspect_guards(r);
}

void checking_adaptor::poison_in_queue_order(queue_state& q, core::address start) {
  checkout taken{*this, unpoisoned_};
  std::unique_lock lock{mutex_};
  const auto freed = std::ranges::find_if(unpoisoned_, [&](const freed_block& f) {
    return f.block->user.start == start && f.work.precede(*q.order);
  });
  if (freed == unpoisoned_.end()) return;
  taken.blocks.splice(taken.blocks.end(), unpoisoned_, freed);
  lock.unlock();

  call_sycl("poison a freed block",
            [&] { q.queue.memset(core::pointer_to(start), freed_pattern, freed->block->in_use); });
  backend::flush();
  freed->work.add(q.order, q.order->now());
  taken.move_to(poisoned_, freed);
}

void checking_adaptor::advance() {
  if (pool_.blocks().is_suspended()) return;
  {
    checkout waiting{*this, unpoisoned_};
    std::unique_lock lock{mutex_};
    waiting.blocks.swap(unpoisoned_);
    lock.unlock();

    core::dependencies all;
    for (const freed_block& freed : waiting.blocks) all.add(freed.work);
    all.poll();
    for (auto next = waiting.blocks.begin(); next != waiting.blocks.end();) {
      const auto freed = next++;
      if (!freed->work.met()) continue;
      poison(*freed->block);
      waiting.move_to(poisoned_, freed);
    }
  }
  while (retire_oldest(quarantine_size)) {
  }
}

bool checking_adaptor::retire_oldest(std::size_t while_above) {
  std::optional<checkout> oldest;
  std::unique_lock lock{mutex_};
  // The latest block stays, however large, unless the quarantine is being emptied.
  const std::size_t keep = while_above == 0 ? 0 : 1;
  if (quarantined_bytes_ <= while_above || poisoned_.size() + unpoisoned_.size() <= keep)
    return false;
  const bool was_poisoned = !poisoned_.empty();
  block_list& list = was_poisoned ? poisoned_ : unpoisoned_;
  block_list& taken = oldest.emplace(*this, list).blocks;
  taken.splice(taken.end(), list, list.begin());
  const record r = *taken.front().block;
  lock.unlock();

  taken.front().work.wait();
  inspect_guards(r);
  const core::range poisoned{r.user.start, was_poisoned ? r.in_use : 0};
  if (const auto change = patterns_.first_change(poisoned, freed_pattern)) {
    process::get().report_finding(
        fmt::format("write after free, at byte {} of {}", *change - r.user.start, name(r)));
  }

  taken.clear();
  const std::shared_lock not_inspecting{retiring_};
  lock.lock();
  records_.erase(r.user.start);
  quarantined_bytes_ -= r.whole.size;
  lock.unlock();
  pool_.blocks().deallocate_idle(r.whole.start);
  return true;
}

bool checking_adaptor::empty_quarantine() {
  bool any = false;
  while (!pool_.blocks().is_suspended() && retire_oldest(0)) any = true;
  return any;
}

// Work in flight may still use what becomes guard, or damage what stops being one.
void checking_adaptor::set_size_in_use(queue_state& q, core::address start, std::size_t bytes) {
  std::unique_lock lock{mutex_};
  record& r = records_.at(start);
  lock.unlock();
  if (bytes == r.in_use || backend::is_recording_graph(q.queue) ||
      pool_.blocks().retained.contains(start) || pool_.blocks().is_suspended())
    return;
  pool_.users_of(q, start).wait();

  const std::shared_lock not_inspecting{retiring_};
  if (bytes < r.in_use) {
    patterns_.write({start + bytes, r.in_use - bytes}, guard_pattern);
  } else {
    inspect_tail(r, bytes);
    patterns_.write({start + r.in_use, bytes - r.in_use}, fresh_pattern);
  }
  lock.lock();
  r.in_use = bytes;
}

// A damaged guard is written again, so that each stray write is reported once.
void checking_adaptor::inspect_guards(const record& r) {
  const core::range front{r.whole.start, r.user.start - r.whole.start};
  if (const auto change = patterns_.first_change(front, guard_pattern)) {
    process::get().report_finding(
        fmt::format("write before the start, at byte -{} of {}", r.user.start - *change, name(r)));
    patterns_.write(front, guard_pattern);
  }
  inspect_tail(r, r.whole.end() - r.user.start);
}

void checking_adaptor::inspect_tail(const record& r, std::size_t up_to) {
  const core::range tail{r.user.start + r.in_use, up_to - r.in_use};
  if (const auto change = patterns_.first_change(tail, guard_pattern)) {
    process::get().report_finding(
        fmt::format("write past the end, at byte {} of {}", *change - r.user.start, name(r)));
    patterns_.write(tail, guard_pattern);
  }
}

void checking_adaptor::inspect() {
  if (pool_.blocks().is_suspended()) return;
  empty_quarantine();
  const std::lock_guard nothing_is_released{retiring_};
  std::vector<record> live;
  {
    const std::lock_guard lock{mutex_};
    for (const auto& [start, r] : records_) {
      if (!r.freed) live.push_back(r);
    }
  }
  for (const record& r : live) inspect_guards(r);
}

void checking_adaptor::report_leaks() {
  const std::lock_guard lock{mutex_};
  for (auto& [start, r] : records_) {
    if (!std::exchange(r.freed, true)) process::get().report_finding("leak of " + name(r));
  }
}

std::optional<core::range> checking_adaptor::find(core::address where,
                                                  const queue_state* /*likely*/) {
  const std::lock_guard lock{mutex_};
  const auto above = records_.upper_bound(where);
  if (above == records_.begin()) return std::nullopt;
  const record& r = std::prev(above)->second;
  return !r.freed && r.user.contains(where) ? std::optional{r.user} : std::nullopt;
}

std::size_t checking_adaptor::trim(std::size_t keep) {
  empty_quarantine();
  return upstream_->trim(keep);
}

void checking_adaptor::after_synchronizing() {
  advance();
  upstream_->after_synchronizing();
}

statistics checking_adaptor::stats() {
  statistics s = upstream_->stats();
  const std::lock_guard lock{mutex_};
  s.live_bytes = user_.live_bytes;
  s.live_blocks = user_.live_blocks;
  s.peak_live_bytes = user_.peak_live_bytes;
  s.pending_bytes += quarantined_bytes_;
  return s;
}

std::size_t checking_adaptor::live_bytes() {
  const std::lock_guard lock{mutex_};
  return user_.live_bytes;
}

std::string checking_adaptor::name(const record& r) const {
  std::string text = fmt::format("the {} block of {} bytes", to_string(pool_.memory), r.in_use);
  if (!r.label.empty()) text += " labelled " + core::excerpt(r.label);
  if (r.place.line != 0) text += fmt::format(", allocated at {}:{}", r.place.file, r.place.line);
  return text;
}

}  // namespace cistern::detail
