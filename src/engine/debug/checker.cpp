#include "engine/debug/checker.hpp"

#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

constexpr std::byte fresh_pattern{0xFF};  // NaN as any floating-point type, -1 as an integer
constexpr std::byte guard_pattern{0xFD};
constexpr std::byte freed_pattern{0xDD};
constexpr std::size_t narrowest_guard = core::KiB;
constexpr std::size_t quarantine_size = 64 * core::MiB;

// An index that is one too large in the slowest dimension overruns by a whole row or plane. That
// must land in the block's own guard, or a neighbour gets the blame. So a small block's guards are
// as long as the block, and a large one's a sixteenth of it.
std::size_t guard_size(std::size_t bytes) {
  const std::size_t wanted = std::max(std::min(bytes, 64 * core::KiB), bytes / 16);
  return core::round_up(std::clamp(wanted, narrowest_guard, 32 * core::MiB), core::granule);
}

}  // namespace

class checker::checkout {
public:
  checkout(checker& owner, block_list& home) : owner_{owner}, home_{home} {}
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
  checker& owner_;
  block_list& home_;
};

checker::checker(resource& pool) : pool_{pool}, patterns_{pool.context.api, pool.memory} {
  ++process::get().checking_pools;
}

checker::~checker() { --process::get().checking_pools; }

// The block is idle, so that its patterns are written before the caller gets it.
core::address checker::allocate(std::size_t bytes, const allocation_options& options,
                                const block_source& take) {
  advance();
  allocation_options idle = options;
  idle.ready = readiness::idle;
  std::size_t front = 0;
  const auto take_with_guards_of = [&](std::size_t guard, effort at_most) {
    front = core::round_up(guard, options.alignment);
    const std::size_t size = front + core::round_up(bytes, core::granule) + guard;
    return core::range{take(size, idle, at_most), size};
  };
  // Wide guards must not be the reason that a program runs out of memory.
  core::range whole = take_with_guards_of(guard_size(bytes), effort::best);
  if (whole.start == 0) whole = take_with_guards_of(narrowest_guard, effort::full);
  if (whole.start == 0) return 0;

  const core::range user{whole.start + front, bytes};
  try {
    patterns_.write({whole.start, front}, guard_pattern);
    patterns_.write(user, fresh_pattern);
    patterns_.write({user.end(), whole.end() - user.end()}, guard_pattern);
  } catch (...) {
    pool_.blocks().live.deallocate_idle(whole.start);
    throw;
  }
  const std::lock_guard lock{mutex_};
  records_.emplace(user.start, record{whole, user, bytes, call_site::of(options)});
  ++user_.live_blocks;
  user_.live_bytes += bytes;
  user_.peak_live_bytes = std::max(user_.peak_live_bytes, user_.live_bytes);
  return user.start;
}

bool checker::deallocate(queue_state& q, core::address start,
                         const std::shared_ptr<core::timeline>& events) {
  checkout freed{*this, unpoisoned_};
  std::unique_lock lock{mutex_};
  const auto found = records_.find(start);
  if (found == records_.end() || found->second.freed) return false;
  record& r = found->second;
  count_as_freed(r);
  // A sleeping block cannot be poisoned, and must not take room when the pool wakes.
  if (pool_.sleep.is_asleep()) {
    const record gone = std::move(records_.extract(found).mapped());
    lock.unlock();
    return pool_.blocks().live.deallocate(q.order, gone.whole.start, events);
  }
  quarantined_bytes_ += r.whole.size;
  lock.unlock();
  freed.blocks.push_back({&r, *pool_.blocks().live.work_at_free(q.order, start, events)});
  const bool is_poisoned = !core::exiting && poison_at_free(q, freed.blocks.front());
  freed.move_to(is_poisoned ? poisoned_ : unpoisoned_, freed.blocks.begin());
  return true;
}

// Poison must land after the block's last use and before any stray write. So it goes into the
// freeing queue, or ahead of all later work of a group's members. It must not make that queue wait
// for others, which the program may rely on; then advance() poisons the block when they are done.
bool checker::poison_at_free(queue_state& q, freed_block& freed) try {
  const core::dependencies others = freed.work.without(q.order.get());
  others.poll();
  if (!others.met() || q.stream->is_recording()) return false;
  if (patterns_.works_on_host() && q.order->in_order() && q.stream->is_idle()) {
    freed.work = {};
    poison(*freed.block);
    return true;
  }
  if (pool_.memory == kind::host || q.home.get() != &pool_.context) return false;

  std::vector<std::shared_ptr<core::stream>> members{q.stream};
  if (q.group) members = q.group->streams();
  const bool has_former_work = q.group && !q.group->former_work_is_done();
  if (has_former_work || std::ranges::any_of(members, &core::stream::is_recording)) return false;
  for (const auto& member : members) q.stream->follow(*member, member->now());
  const core::range contents{freed.block->user.start, freed.block->in_use};
  if (contents.size != 0) q.stream->fill(bytes_of(contents), {&freed_pattern, 1}, nullptr);
  q.stream->flush();
  freed.work.add(q.stream, q.stream->now());
  for (const auto& member : members) member->follow(*q.stream, q.stream->now());
  return true;
} catch (const error&) {  // as inside a command group, where nothing can be submitted
  return false;
}

// Under the lock.
void checker::count_as_freed(record& r) {
  r.freed = true;
  --user_.live_blocks;
  user_.live_bytes -= r.user.size;
}

void checker::forget(core::address start) {
  const std::shared_lock not_inspecting{retiring_};
  std::unique_lock lock{mutex_};
  record r = std::move(records_.extract(start).mapped());
  count_as_freed(r);
  lock.unlock();
  inspect_guards(r);
}

void checker::reject_free(core::address start) {
  std::unique_lock lock{mutex_};
  const auto below = records_.upper_bound(start);
  const bool inside = below != records_.begin() && std::prev(below)->second.whole.contains(start);
  const std::string finding =
      fmt::format("{} at {}{}", records_.contains(start) ? "double free" : "foreign or double free",
                  core::pointer_to(start), inside ? ", in " + name(std::prev(below)->second) : "");
  lock.unlock();
  process::get().report_finding(finding);
  throw invalid_pointer{finding};
}

// What lies beyond the size in use is guard, and stays so.
void checker::poison(const record& r) {
  patterns_.write({r.user.start, r.in_use}, freed_pattern);
  inspect_guards(r);
}

void checker::advance() {
  if (pool_.sleep.is_asleep()) return;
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

bool checker::retire_oldest(std::size_t while_above) {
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
  pool_.blocks().live.deallocate_idle(r.whole.start);
  return true;
}

bool checker::empty_quarantine() {
  bool any = false;
  while (!pool_.sleep.is_asleep() && retire_oldest(0)) any = true;
  return any;
}

// Work in flight may still use what becomes guard, or damage what stops being one.
void checker::set_size_in_use(queue_state& q, core::address start, std::size_t bytes) {
  std::unique_lock lock{mutex_};
  record& r = records_.at(start);
  lock.unlock();
  const auto block = pool_.blocks().live.describe(start);
  if (bytes == r.in_use || q.stream->is_recording() || block->record.holds != 0 ||
      pool_.sleep.is_asleep())
    return;
  pool_.work_on(q, start).wait();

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
void checker::inspect_guards(const record& r) {
  const core::range front{r.whole.start, r.user.start - r.whole.start};
  if (const auto change = patterns_.first_change(front, guard_pattern)) {
    process::get().report_finding(
        fmt::format("write before the start, at byte -{} of {}", r.user.start - *change, name(r)));
    patterns_.write(front, guard_pattern);
  }
  inspect_tail(r, r.whole.end() - r.user.start);
}

void checker::inspect_tail(const record& r, std::size_t up_to) {
  const core::range tail{r.user.start + r.in_use, up_to - r.in_use};
  if (const auto change = patterns_.first_change(tail, guard_pattern)) {
    process::get().report_finding(
        fmt::format("write past the end, at byte {} of {}", *change - r.user.start, name(r)));
    patterns_.write(tail, guard_pattern);
  }
}

void checker::inspect() {
  if (pool_.sleep.is_asleep()) return;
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

void checker::report_leaks() {
  const std::lock_guard lock{mutex_};
  for (auto& [start, r] : records_) {
    // The program has freed a block that a graph or an export still holds, and that is no leak.
    if (!std::exchange(r.freed, true) && pool_.blocks().live.find(start))
      process::get().report_finding("leak of " + name(r));
  }
}

std::optional<core::range> checker::find(core::address where) {
  const std::lock_guard lock{mutex_};
  const auto above = records_.upper_bound(where);
  if (above == records_.begin()) return std::nullopt;
  const record& r = std::prev(above)->second;
  return !r.freed && r.user.contains(where) ? std::optional{r.user} : std::nullopt;
}

call_site checker::site_of(core::address start) {
  const std::lock_guard lock{mutex_};
  return records_.at(start).site;
}

void checker::correct(statistics& s) {
  const std::lock_guard lock{mutex_};
  s.live_bytes = user_.live_bytes;
  s.live_blocks = user_.live_blocks;
  s.peak_live_bytes = user_.peak_live_bytes;
  s.pending_bytes += quarantined_bytes_;
}

std::size_t checker::live_bytes() {
  const std::lock_guard lock{mutex_};
  return user_.live_bytes;
}

void checker::reset_peak() {
  const std::lock_guard lock{mutex_};
  user_.peak_live_bytes = user_.live_bytes;
}

std::string checker::name(const record& r) const {
  std::string text = fmt::format("the {} block of {} bytes", to_string(pool_.memory), r.in_use);
  if (!r.site.label.empty()) text += " labelled " + core::excerpt(r.site.label);
  if (r.site.line != 0) text += fmt::format(", allocated at {}:{}", r.site.file, r.site.line);
  return text;
}

}  // namespace cistern::engine
