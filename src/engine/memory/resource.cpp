#include "engine/memory/resource.hpp"

#include <bit>

#include "base/options.hpp"
#include "engine/memory/graph_state.hpp"
#include "engine/memory/sources.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

using action = core::recorded_event::action;

constexpr std::uint64_t key_of_no_heap = UINT64_MAX;

std::uint64_t next_pair_of_keys() {
  static std::atomic<std::uint64_t> last{0};
  return last += 2;
}

core::pool_settings settings_for(const resource& pool, const pool_options& options,
                                 slab_layout slabs, core::memory_source& source) {
  device_state& device = pool.device;
  const bool can_share =
      pool.memory == kind::device || device.facts.allows_concurrent_access(pool.memory);
  const bool caching =
      options.caching ? *options.caching : core::options::caching.read() && can_share;
  const bool can_map =
      source.mappable() != nullptr && caching && slabs == slab_layout::shared_slabs;
  return {.caching = caching,
          .shared_slabs = slabs == slab_layout::shared_slabs,
          .virtual_backing = options.backing ? options.backing == backing::virtual_memory
                                             : core::options::virtual_backing.read() && can_map,
          .budget = device.resolve(options.budget, pool.memory),
          .device_budget = device.memory.budget_for(pool.memory),
          .capacity = device.memory.capacity_for(pool.memory),
          .most_allowance =
              core::is_budgeted(pool.memory) ? core::unlimited : core::tuning::host_allowance,
          .release_threshold = options.release_threshold,
          .pending_limit = options.pending_limit,
          .lead_in = pool.memory != kind::host ? core::granule : 0};
}

core::request request_for(std::size_t bytes, const allocation_options& options) {
  return {bytes, static_cast<std::uint8_t>(std::countr_zero(options.alignment))};
}

}  // namespace

void require_kind(const device_info& device, kind memory) {
  if (memory > kind::host) throw invalid_argument{"the kind of memory is not one of the four"};
  if ((memory == kind::pinned && !device.pinned_memory) ||
      (memory == kind::shared && !device.shared_memory)) {
    throw unsupported{fmt::format("{} has no {} memory", device.name, to_string(memory))};
  }
}

void require_valid(std::size_t bytes, const allocation_options& options) {
  if (!std::has_single_bit(options.alignment) || options.alignment > core::largest_request) {
    throw invalid_argument{fmt::format(
        "the alignment is {}; it must be a power of two, at most 2^47", options.alignment)};
  }
  if (bytes > core::largest_request) detail::throw_too_many(bytes, 1);
}

// The last remedies of one request's miss.
class resource::helper final : public core::relief {
public:
  // In check mode, more is `needed` than was `asked` for.
  helper(resource& pool, std::size_t asked, std::size_t needed, effort how)
      : pool_{pool}, asked_{asked}, needed_{needed}, how_{how} {}

  bool make_room() override {
    return pool_.device.memory.make_room(pool_, needed_, how_ == effort::full);
  }

  bool last_resort() override {
    if (how_ == effort::best || !pool_.on_out_of_memory_) return false;
    const callback_scope users_code;
    const bool try_again = pool_.on_out_of_memory_(asked_);
    pool_.sleep.require_awake();
    return try_again;
  }

private:
  resource& pool_;
  const std::size_t asked_;
  const std::size_t needed_;
  const effort how_;
};

std::shared_ptr<resource> resource::create(context_state& home, kind memory, pool_options options,
                                           slab_layout slabs) {
  core::require_unforked();
  require_kind(home.device.info, memory);
  auto pool = core::make_fork_safe<resource>(home, memory, slabs);
  const auto source = make_source(pool);
  pool->blocks_.emplace(source, settings_for(*pool, options, slabs, *source));
  pool->on_out_of_memory_ = std::move(options.on_out_of_memory);
  if (options.check ? *options.check : core::options::check.read())
    pool->checker_ = std::make_unique<checker>(*pool);
  process::get().arrange_shutdown();
  process::get().trace.enlist(pool);
  process::get().scopes.add_pool(*pool);
  home.device.memory.add(pool);
  return pool;
}

std::shared_ptr<resource> resource::holding(const void* pointer) {
  return process::get().addresses.find(pointer);
}

resource::resource(context_state& home, kind of, slab_layout slabs)
    : context{home}, memory{of}, layout_{slabs}, key_{next_pair_of_keys()}, fast_key_{key_} {}

resource::~resource() {
  process::get().scopes.remove_pool(*this);
  core::warn_on_failure([&] {
    if (!core::exiting) inspect();
    report_leaks();
  });
}

void resource::belong_to_context() {
  const std::lock_guard lock{mutex_};
  kept_context_.reset();
}

void resource::update_fast_paths() {
  const std::lock_guard lock{mutex_};
  const bool plain = !checker_ && !process::get().trace.is_on() && !sleep.is_asleep() &&
                     layout_ != slab_layout::freed_by_driver;
  plain_key_ = plain ? key_ : key_of_no_heap;
  fast_key_ = plain && !process::get().scopes.any() ? key_ : key_of_no_heap;
}

bool resource::is_reachable_from(const queue_state& q) const {
  return memory == kind::host || q.home->address_space == context.address_space ||
         device.is_reached_also_as(q.home->device);
}

void resource::require_reachable_from(const queue_state& q) const {
  if (is_reachable_from(q)) return;
  throw context_mismatch{
      fmt::format("this {} memory on {} belongs to another context than the queue on {}; "
                  "cistern::copy can move data between contexts",
                  to_string(memory), device.info.resource, q.home->device.info.resource)};
}

// ---- Allocating

void* resource::allocate(queue_state& q, std::size_t bytes, const allocation_options& options,
                         effort how) {
  core::require_unforked();
  require_valid(bytes, options);
  if (bytes == 0) return nullptr;
  if (const auto graph = q.capturing_memory())
    return graph->allocate(*this, q, bytes, options, how);
  sleep.require_awake();
  holds.let_go_of_ended();
  process::get().scopes.before_allocation();

  const auto take = [&](std::size_t size, const allocation_options& particulars, effort at_most) {
    helper help{*this, bytes, request_for(size, particulars).least_room(),
                how == effort::best ? how : at_most};
    return take_block(q, size, particulars, help);
  };
  const core::address start =
      checker_ ? checker_->allocate(bytes, options, take) : take(bytes, options, how);
  if (start == 0 && how == effort::best) return nullptr;
  if (start == 0) {
    process::get().trace.record(action::failure, *this, q, {0, bytes}, &options);
    throw out_of_memory{device.memory.explain_shortage(*this, request_for(bytes, options))};
  }
  note_allocation(q, {start, bytes}, options);
  return core::pointer_to(start);
}

void resource::note_allocation(const queue_state& q, core::range block,
                               const allocation_options& options) {
  process::get().scopes.after_allocation(memory, block.size);
  process::get().trace.record(action::allocate, *this, q, block, &options);
}

// A block that is labelled, checked or traced gets a tag, so that a shortage can name its holder.
core::address resource::take_block(queue_state& q, std::size_t bytes,
                                   const allocation_options& options, core::relief& help) {
  const bool named = !options.label.empty() || !matches(plain_key_);
  core::request r = request_for(bytes, options);
  if (named) r.tag = process::get().sites.tag_of(options);
  return blocks_->try_allocate(heap_for(q, wants_queue_order(options)), r, &help);
}

core::queue_heap& resource::heap_for(queue_state& q, bool queue_order) {
  const std::uint64_t key = key_ + (queue_order == wants_queue_order({}) ? 0 : 1);
  if (core::queue_heap* h = q.find_heap(key)) return *h;
  require_reachable_from(q);
  return q.open_heap(key, *this, queue_order);
}

// In check mode a block always moves, so that stale pointers to it show. While a trace is written,
// one that shrinks must move, or another thread could record its tail as allocated before it was
// recorded as freed. So must one that would leave advice on its tail.
bool resource::resize(queue_state& q, core::range block, std::size_t bytes,
                      const allocation_options& options) {
  recording& trace = process::get().trace;
  const bool must_keep_tail = trace.is_on() || advised.contains(block.start);
  if (checker_ || (must_keep_tail && bytes < block.size) || block.start % options.alignment != 0)
    return false;
  process::get().scopes.before_free(memory);
  if (!blocks_->live.resize(q.order, block.start, bytes, !wants_queue_order(options))) return false;
  trace.record(action::free, *this, q, block);
  note_allocation(q, {block.start, bytes}, options);
  return true;
}

// ---- Freeing

void resource::deallocate(queue_state& q, core::address start, const timeline_ptr& events) {
  if (events) require_not_recording(*q.stream, "free after events", "they never finish");
  const auto graph = q.capturing_memory();
  const timeline_ptr recording = graph ? nullptr : recording_user(q, start);
  if (!graph && !recording && layout_ != slab_layout::freed_by_driver && holds.empty())
    return free_now(q, start, events);

  if (const auto block = find(start); !block || block->start != start) reject_free(start);
  if (graph) return graph->deallocate(*this, q, start);
  // Without a graph_memory, the graph itself keeps what is freed while it is recorded.
  if (recording) holds.hold_while_alive(start, static_cast<core::stream&>(*recording).graph());
  if (layout_ == slab_layout::freed_by_driver) return holds.free_by_driver_later(q, start, events);
  if (!holds.defer_free(q, start, events)) free_now(q, start, events);
}

timeline_ptr resource::recording_user(const queue_state& q, core::address start) {
  if (q.stream->is_recording()) return q.stream;
  if (auto member = q.group ? q.group->recording_member() : nullptr) return member;
  return blocks_->live.recording_user(start);
}

void resource::free_now(queue_state& q, core::address start, const timeline_ptr& events) {
  advised.withdraw(start);
  note_free(q, start);
  const bool freed = checker_ ? checker_->deallocate(q, start, events)
                              : blocks_->live.deallocate(q.order, start, events);
  if (!freed) reject_free(start);
}

bool resource::free_by_driver(queue_state& q, core::address start) {
  const auto whole = blocks_->live.find(start);
  const auto block = checker_ ? checker_->find(start) : whole;
  if (!block || block->start != start || !blocks_->cached.is_whole_slab(*whole)) return false;
  advised.forget(start);
  note_free(q, start);
  if (checker_) checker_->forget(start);
  return blocks_->cached.release_block(*whole);
}

// Before the free: once the block is free, another thread may record it.
void resource::note_free(const queue_state& q, core::address start) {
  process::get().scopes.before_free(memory);
  recording& trace = process::get().trace;
  const auto block = trace.is_on() ? find(start) : std::nullopt;
  if (block && block->start == start) trace.record(action::free, *this, q, *block);
}

void resource::reject_free(core::address start) {
  if (checker_) checker_->reject_free(start);
  const auto around = find(start);
  throw invalid_pointer{fmt::format(
      "cannot free {}: {}", core::pointer_to(start),
      around ? fmt::format("it is {} bytes inside a live block", start - around->start)
             : fmt::format("no live block of {} memory starts there; was it freed twice?",
                           to_string(memory)))};
}

// ---- Live blocks

core::range resource::find_quickly(const queue_state& q, const void* pointer) const {
  core::queue_heap* const h = heap_named(plain_key_, q);
  if (h == nullptr) return {};
  const std::lock_guard lock{*h};
  const core::block* const b = h->live_around(core::address_of(pointer));
  return b != nullptr && !h->is_freed(*b) ? core::range{b->start, b->requested()} : core::range{};
}

// In check mode the program's block lies inside the suballocator's, between its guards.
std::optional<core::range> resource::find(core::address where) {
  const auto whole = blocks_->live.find(where);
  return whole && checker_ ? checker_->find(where) : whole;
}

core::range resource::require_live(const void* pointer) {
  sleep.require_awake();
  if (const auto block = find(core::address_of(pointer))) return *block;
  throw invalid_pointer{
      fmt::format("{} is in a pool of {} memory, but in no live block; has it been freed?", pointer,
                  to_string(memory))};
}

core::range resource::declare(queue_state& q, const void* pointer) {
  if (const core::range own = find_quickly(q, pointer); own.size != 0) return own;
  const core::range block = require_live(pointer);
  blocks_->live.declare(q.order, block.start);
  return block;
}

call_site resource::site_of(core::address start) {
  if (checker_) return checker_->site_of(start);
  const auto block = blocks_->live.describe(start);
  return process::get().sites.site_of(block ? block->tag : std::uint16_t{0});
}

core::dependencies resource::work_on(queue_state& q, core::address where) {
  return blocks_->live.work_at_free(q.order, where).value_or(core::dependencies{});
}

// In check mode the guards would go too, so there the block is kept.
void resource::mark_discardable(const void* start) {
  if (require_live(start).start != core::address_of(start)) {
    throw invalid_pointer{fmt::format(
        "cannot discard {}: it lies inside a block, and only a whole block can be discarded",
        start)};
  }
  if (!checker_) blocks_->live.mark_discardable(core::address_of(start));
}

// ---- The pool as a whole

bool resource::finish_deferred_frees() {
  const bool any = holds.let_go_of_all_possible();
  return (checker_ && checker_->empty_quarantine()) || any;
}

std::size_t resource::trim(std::size_t keep) {
  core::require_unforked();
  const std::size_t before = blocks_->held.units->reserved();
  process::get().adopted_blocks.release(true);
  finish_deferred_frees();
  sleep.trim_host_copy();
  const std::size_t by_driver = core::saturating_sub(before, blocks_->held.units->reserved());
  return by_driver + blocks_->cached.trim(keep);
}

void resource::reserve(std::size_t bytes) {
  core::require_unforked();
  sleep.require_awake();
  while (const std::size_t missing = blocks_->cached.reserve(bytes)) {
    if (bytes > blocks_->held.bounds.limit() || !device.memory.make_room(*this, missing, true))
      throw out_of_memory{device.memory.explain_shortage(*this, {missing})};
  }
}

void resource::set_budget(const budget& limit) {
  core::require_unforked();
  const std::size_t bytes = device.resolve(limit, memory);
  blocks_->held.bounds.own.set_limit(bytes);
  blocks_->cached.trim(bytes);
}

void resource::set_spill_limit(const budget& limit) {
  spills.set_host_limit(device.resolve(limit, kind::pinned));
}

statistics resource::stats() {
  core::require_unforked();
  statistics s = blocks_->stats();
  if (checker_) checker_->correct(s);
  holds.correct(s);
  return s;
}

void resource::reset_peaks() {
  core::require_unforked();
  blocks_->held.reset_peaks();
  if (checker_) checker_->reset_peak();
}

std::size_t resource::live_bytes() {
  return checker_ ? checker_->live_bytes() : blocks_->held.live_bytes();
}

void resource::after_synchronizing() {
  holds.let_go_of_ended();
  if (checker_) checker_->advance();
  blocks_->cached.release_surplus();
}

bool resource::release_if_unused() {
  if (sleep.is_asleep() || stats().live_blocks != 0) return false;
  after_synchronizing();
  blocks_->cached.release_idle(0);
  // Freed blocks that are still set aside go with the pool, unless a graph may yet use them.
  const statistics s = blocks_->stats();
  return !holds.has_holders() && (s.reserved_bytes == 0 || s.live_blocks != 0);
}

void resource::inspect() {
  if (checker_) checker_->inspect();
}

void resource::report_leaks() {
  if (checker_) checker_->report_leaks();
}

}  // namespace cistern::engine
