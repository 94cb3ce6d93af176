#include "runtime/checker.hpp"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "runtime/portability.hpp"

namespace cistern::detail {
namespace {

constexpr unsigned char fresh_pattern = 0xFF;  // NaN as any floating-point type, -1 as an integer
constexpr unsigned char guard_pattern = 0xFD;
constexpr unsigned char freed_pattern = 0xDD;
constexpr std::size_t guard_size = 1024;
constexpr std::size_t quarantine_size = 64 * core::MiB;

struct finding_list {
  std::mutex mutex;
  std::vector<std::string> findings;
};

void inspect_at_exit() {
  if (forked) return;
  try {
    for (const auto& c : immortal<roster<checker>>().alive()) c->inspect_everything();
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
  exiting = true;
}

// Later than inspect_at_exit: by now every static buffer has been destroyed.
[[gnu::destructor, maybe_unused]] void report_leaks_at_exit() {
  if (forked) return;
  for (const auto& c : immortal<roster<checker>>().alive()) c->report_leaks();
}

}  // namespace

bool checking_by_default() { return core::switch_variable("CISTERN_CHECK", false); }

void report_finding(const std::string& finding) {
  core::warn("check: " + finding);
  auto& list = immortal<finding_list>();
  const std::lock_guard lock{list.mutex};
  list.findings.push_back(finding);
  if (const auto log = core::process_variable("CISTERN_CHECK_LOG"))
    std::ofstream{*log, std::ios::app} << finding + '\n';
}

std::shared_ptr<checker> checker::create(std::shared_ptr<core::pool> engine,
                                         const sycl::context& context, const sycl::device& device,
                                         kind memory) {
  auto result = std::make_shared<checker>(std::move(engine), context, device, memory);
  immortal<roster<checker>>().add(result);
  static std::once_flag once;
  std::call_once(once, [] { std::atexit(inspect_at_exit); });
  return result;
}

checker::checker(std::shared_ptr<core::pool> engine, const sycl::context& context,
                 const sycl::device& device, kind memory)
    : engine_{std::move(engine)}, kind_{memory}, painter_{context, device, memory} {}

core::address checker::allocate(core::lane& l, std::size_t bytes,
                                const allocation_options& options) {
  advance();
  const std::size_t front = std::max(guard_size, options.alignment);
  const std::size_t total = front + core::round_up(bytes, core::granule) + guard_size;
  const core::range whole{engine_->allocate(l, {total, options.alignment}), total};
  const core::range user{whole.start + front, bytes};
  try {
    painter_.paint({whole.start, front}, guard_pattern);
    painter_.paint(user, fresh_pattern);
    painter_.paint({user.end(), whole.end() - user.end()}, guard_pattern);
  } catch (...) {
    engine_->deallocate_idle(whole.start);
    throw;
  }

  const std::lock_guard lock{mutex_};
  records_.emplace(user.start, record{whole, user, std::string{options.label}, options.place});
  ++user_.live_blocks;
  user_.live_bytes += bytes;
  user_.peak_live_bytes = std::max(user_.peak_live_bytes, user_.live_bytes);
  return user.start;
}

// Poison must land after the block's last use and before any stray write, yet a free submits
// nothing. So it lands at once if the host can do it and the queue is idle; else ahead of the
// queue's next submission through Cistern; else once the block's work is seen to have finished.
void checker::deallocate(queue_state& q, core::address start,
                         const std::shared_ptr<core::timeline>& events) {
  std::unique_lock lock{mutex_};
  const auto found = records_.find(start);
  if (found == records_.end() || found->second.freed) {
    const auto below = records_.upper_bound(start);
    const bool inside = below != records_.begin() && std::prev(below)->second.whole.contains(start);
    const std::string finding = core::concat(
        found != records_.end() ? "double free" : "foreign or double free", " at ",
        core::pointer_to(start), inside ? ", in " + name(std::prev(below)->second) : "");
    report_finding(finding);
    throw invalid_pointer{finding};
  }
  record& r = found->second;
  r.freed = true;
  --user_.live_blocks;
  user_.live_bytes -= r.user.size;
  quarantined_bytes_ += r.whole.size;
  lock.unlock();

  freed_block freed{
      &r, engine_->owed_at_free(q.as_core, r.whole.start, events).value_or(core::obligations{})};
  const bool only_this_queue = freed.owed.precede(*q.timeline);
  const bool now = only_this_queue && painter_.works_on_host() && !exiting &&
                   q.timeline->in_order() && portability::is_known_idle(q.queue);
  if (now) {
    freed.owed = {};
    painter_.paint(r.user, freed_pattern);
    inspect_guards(r);
  } else if (only_this_queue && kind_ != kind::host && painter_.is_beside(*q.home)) {
    q.defer([self = weak_from_this(), start](queue_state& later) {
      if (const auto c = self.lock()) c->poison_in_queue_order(later, start);
    });
  }
  lock.lock();
  (now ? poisoned_ : unpoisoned_).push_back(std::move(freed));
}

void checker::poison_in_queue_order(queue_state& q, core::address start) {
  std::unique_lock lock{mutex_};
  const auto found = std::ranges::find_if(unpoisoned_, [&](const freed_block& f) {
    return f.block->user.start == start && f.owed.precede(*q.timeline);
  });
  if (found == unpoisoned_.end()) return;
  freed_block freed = std::move(*found);
  unpoisoned_.erase(found);
  lock.unlock();

  call_sycl("poison a freed block", [&] {
    q.queue.memset(core::pointer_to(start), freed_pattern, freed.block->user.size);
  });
  freed.owed.add(q.as_core, q.timeline->now());
  lock.lock();
  poisoned_.push_back(std::move(freed));
}

void checker::advance() {
  std::unique_lock lock{mutex_};
  std::deque<freed_block> waiting = std::exchange(unpoisoned_, {});
  lock.unlock();

  core::obligations all;
  for (const freed_block& freed : waiting) all.add(freed.owed);
  all.poll();
  for (freed_block& freed : waiting) {
    const bool finished = freed.owed.met();
    if (finished) {
      painter_.paint(freed.block->user, freed_pattern);
      inspect_guards(*freed.block);
    }
    const std::lock_guard relock{mutex_};
    (finished ? poisoned_ : unpoisoned_).push_back(std::move(freed));
  }
  while (retire_oldest(quarantine_size)) {
  }
}

bool checker::retire_oldest(std::size_t while_above) {
  std::unique_lock lock{mutex_};
  const bool was_poisoned = !poisoned_.empty();
  auto& list = was_poisoned ? poisoned_ : unpoisoned_;
  // The latest block stays, however large, unless the quarantine is being emptied.
  const std::size_t keep = while_above == 0 ? 0 : 1;
  if (quarantined_bytes_ <= while_above || poisoned_.size() + unpoisoned_.size() <= keep)
    return false;
  const freed_block freed = std::move(list.front());
  list.pop_front();
  const record r = *freed.block;
  lock.unlock();

  freed.owed.wait();
  inspect_guards(r);
  if (const auto change =
          was_poisoned ? painter_.first_change(r.user, freed_pattern) : std::nullopt) {
    report_finding(
        core::concat("write after free, at byte ", *change - r.user.start, " of ", name(r)));
  }

  const std::shared_lock not_inspecting{retiring_};
  lock.lock();
  records_.erase(r.user.start);
  quarantined_bytes_ -= r.whole.size;
  lock.unlock();
  engine_->deallocate_idle(r.whole.start);
  return true;
}

bool checker::empty_quarantine() {
  bool any = false;
  while (retire_oldest(0)) any = true;
  return any;
}

// A damaged guard is painted again, so that each stray write is reported once.
void checker::inspect_guards(const record& r) {
  const core::range front{r.whole.start, r.user.start - r.whole.start};
  const core::range back{r.user.end(), r.whole.end() - r.user.end()};
  if (const auto change = painter_.first_change(front, guard_pattern)) {
    report_finding(
        core::concat("write before the start, at byte -", r.user.start - *change, " of ", name(r)));
    painter_.paint(front, guard_pattern);
  }
  if (const auto change = painter_.first_change(back, guard_pattern)) {
    report_finding(
        core::concat("write past the end, at byte ", *change - r.user.start, " of ", name(r)));
    painter_.paint(back, guard_pattern);
  }
}

void checker::inspect_everything() {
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
    if (!std::exchange(r.freed, true)) report_finding("leak of " + name(r));
  }
}

void checker::close() noexcept {
  try {
    if (!exiting) inspect_everything();
    report_leaks();
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

std::optional<core::range> checker::find(core::address where) {
  const std::lock_guard lock{mutex_};
  const auto above = records_.upper_bound(where);
  if (above == records_.begin()) return std::nullopt;
  const record& r = std::prev(above)->second;
  return !r.freed && r.user.contains(where) ? std::optional{r.user} : std::nullopt;
}

void checker::correct(statistics& s) {
  const std::lock_guard lock{mutex_};
  s.live_bytes = user_.live_bytes;
  s.live_blocks = user_.live_blocks;
  s.peak_live_bytes = user_.peak_live_bytes;
  s.pending_bytes += quarantined_bytes_;
}

std::string checker::name(const record& r) const {
  std::string text = core::concat("the ", to_string(kind_), " block of ", r.user.size, " bytes");
  if (!r.label.empty()) text += " labelled " + core::excerpt(r.label);
  if (r.place.line != 0) text += core::concat(", allocated at ", r.place.file, ':', r.place.line);
  return text;
}

}  // namespace cistern::detail

std::vector<std::string> cistern::check_memory() {
  using namespace detail;
  require_unforked();
  if (!exiting) {
    for (const auto& c : immortal<roster<checker>>().alive()) c->inspect_everything();
  }
  auto& list = immortal<finding_list>();
  const std::lock_guard lock{list.mutex};
  return std::exchange(list.findings, {});
}
