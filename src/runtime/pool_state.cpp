#include "runtime/pool_state.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"
#include "runtime/adoption.hpp"
#include "runtime/checker.hpp"
#include "runtime/graphs.hpp"
#include "runtime/portability.hpp"
#include "runtime/usm_source.hpp"

namespace cistern::detail {
namespace {

using action = core::recorded_event::action;

constexpr std::uint64_t key_of_no_lane = UINT64_MAX;
std::atomic<std::uint64_t> next_key{2};
std::atomic<core::recorder*> started_recorder{nullptr};
thread_local bool only_wishing = false;

struct process_recording {
  process_recording() {
    if (const auto name = core::process_variable("CISTERN_RECORD")) {
      started_recorder = &recorder.emplace(core::expand_trace_name(*name));
    }
  }

  std::optional<core::recorder> recorder;
};

// A library's destructors run after the static destructors of everything that uses it.
[[gnu::destructor, maybe_unused]] void finish_recording() {
  if (!forked && started_recorder != nullptr) started_recorder.load()->stop_buffering();
}

bool environment_asks_for_virtual_backing() {
  const std::string value = core::process_variable("CISTERN_BACKING").value_or("slabs");
  if (core::folded(value) == "slabs") return false;
  if (core::folded(value) == "virtual") return true;
  throw invalid_argument{
      core::concat("CISTERN_BACKING is ", core::excerpt(value), "; it takes slabs or virtual")};
}

void require_kind(const device_info& device, kind memory) {
  if (memory > kind::host) throw invalid_argument{"the kind of memory is not one of the four"};
  if ((memory == kind::pinned && !device.pinned_memory) ||
      (memory == kind::shared && !device.shared_memory)) {
    throw unsupported{core::concat(device.name, " has no ", to_string(memory), " memory")};
  }
}

}  // namespace

std::shared_ptr<pool_state> pool_state::create(const sycl::context& context, device_state& device,
                                               kind memory, pool_options options) {
  require_unforked();
  require_kind(device.info, memory);
  auto state = make_fork_safe<pool_state>(context, device, memory);
  state->start(std::move(options));
  immortal<roster<pool_state>>().add(state);
  return state;
}

std::shared_ptr<pool_state> pool_state::create_internal(const sycl::context& context,
                                                        device_state& device, kind memory) {
  auto state = make_fork_safe<pool_state>(context, device, memory);
  state->engine_ = core::pool::create(make_usm_source(context, device.device, memory, state), {});
  return state;
}

pool_state::pool_state(sycl::context c, device_state& d, kind k)
    : context{std::move(c)}, device{d}, memory{k}, key_{next_key += 2}, fast_key_{key_} {}

pool_state::~pool_state() {
  if (checker_) checker_->close();
}

void pool_state::start(pool_options options) {
  const bool can_share_slabs =
      memory == kind::device || portability::has_concurrent_access(device.device, memory);
  const bool caching = options.caching
                           ? *options.caching
                           : core::switch_variable("CISTERN_POOL", true) && can_share_slabs;
  const auto source = make_usm_source(context, device.device, memory, weak_from_this());
  const bool can_map = source->mappable() != nullptr && caching;
  const bool use_virtual = options.backing ? options.backing == backing::virtual_memory
                                           : environment_asks_for_virtual_backing() && can_map;
  backing_ = use_virtual ? backing::virtual_memory : backing::slabs;

  const auto last_resort = [this, ask = std::move(options.on_out_of_memory)](std::size_t bytes) {
    const recent_queues in_use = hold_recent_queues();
    return (checker_ && checker_->empty_quarantine()) || (ask && !only_wishing && ask(bytes));
  };
  const bool on_device = memory == kind::device || memory == kind::shared;
  engine_ = core::pool::create(source, {.caching = caching,
                                        .virtual_backing = use_virtual,
                                        .budget = device.resolve(options.budget, memory),
                                        .device_budget = on_device ? device.budget : nullptr,
                                        .release_threshold = options.release_threshold,
                                        .pending_limit = options.pending_limit,
                                        .on_out_of_memory = last_resort});

  if (options.check ? *options.check : checking_by_default()) {
    checker_ = checker::create(engine_, context, device.device, memory);
  }
  if (auto& recording = immortal<process_recording>().recorder) recorder_ = &*recording;
  if (checker_ || recorder_ != nullptr) fast_key_ = key_of_no_lane;
}

std::shared_ptr<pool_state> pool_state::holding(const void* pointer) {
  return immortal<directory>().find(pointer);
}

std::size_t pool_state::live_blocks_in(const context_state& context) {
  std::size_t live = 0;
  for (const auto& p : immortal<roster<pool_state>>().alive()) {
    if (p->context == context.context && &p->device == &context.device)
      live += p->stats().live_blocks;
  }
  return live;
}

core::lane& pool_state::lane_for(queue_state& q, bool queue_order) {
  const std::uint64_t key = key_ + (queue_order == wants_queue_order({}) ? 0 : 1);
  if (core::lane* l = q.find_lane(key)) return *l;
  require_reachable_from(q);
  return q.open_lane(key, *this, queue_order);
}

void pool_state::require_reachable_from(const queue_state& q) const {
  if (is_reachable_from(q)) return;
  throw context_mismatch{
      core::concat("this ", to_string(memory), " memory on ", device.info.resource,
                   " belongs to another context than the queue on ", q.home->device.info.resource,
                   "; cistern::copy can move data between contexts")};
}

void* pool_state::allocate_slowly(queue_state& q, std::size_t bytes,
                                  const allocation_options& options) {
  if (!std::has_single_bit(options.alignment) || options.alignment > core::largest_request) {
    throw invalid_argument{core::concat("the alignment is ", options.alignment,
                                        "; it must be a power of two, at most 2^47")};
  }
  if (bytes > core::largest_request) throw_too_many(bytes, 1);
  if (bytes == 0) return nullptr;
  try {
    q.for_submitting();
    const core::address start = checker_
                                    ? checker_->allocate(lane_for(q, false), bytes, options)
                                    : engine_->allocate(lane_for(q, wants_queue_order(options)),
                                                        {bytes, options.alignment});
    record(action::allocate, q, {start, bytes}, &options);
    return core::pointer_to(start);
  } catch (const out_of_memory&) {
    if (!only_wishing) record(action::failure, q, {0, bytes}, &options);
    throw;
  }
}

void pool_state::deallocate(queue_state& q, const void* pointer, const event_list& events) {
  const core::address start = core::address_of(pointer);
  if (!events.empty()) require_not_recording(q.queue, "free after events", "they never finish");
  const auto until = events.empty() ? nullptr : timeline_of(events);
  if (recorder_ != nullptr) {  // first: once the block is free, another thread may record it
    core::lane* const l = checker_ || until ? nullptr : q.find_lane(key_);
    core::range block = l != nullptr ? core::pool::find(*l, start) : core::range{};
    if (block.size == 0) block = find(pointer).value_or(block);
    if (block.size != 0 && block.start == start) record(action::free, q, block);
    if (l != nullptr && core::pool::deallocate(*l, start)) return;
  }
  if (checker_) {
    checker_->deallocate(q, start, until);
  } else if (!engine_->deallocate(q.as_core, start, until)) {
    const auto around = engine_->find(start);
    throw invalid_pointer{core::concat(
        "cannot free ", pointer, ": ",
        around ? core::concat("it is ", start - around->start, " bytes inside a live block")
               : core::concat("no live block of ", to_string(memory),
                              " memory starts there; was it freed twice?"))};
  }
}

// Check mode always moves a block, so that stale pointers to it show. Recording moves one that
// shrinks, or another thread could record its tail as allocated before it was recorded as freed.
bool pool_state::resize_in_place(queue_state& q, core::range block, std::size_t bytes,
                                 const allocation_options& options) {
  if (checker_ || (recorder_ != nullptr && bytes < block.size)) return false;
  if (bytes > core::largest_request) return false;
  if (!std::has_single_bit(options.alignment) || block.start % options.alignment != 0) return false;
  if (!engine_->resize(q.as_core, block.start, bytes, !wants_queue_order(options))) return false;
  record(action::free, q, block);
  record(action::allocate, q, {block.start, bytes}, &options);
  return true;
}

std::optional<core::range> pool_state::find(const void* pointer) {
  const core::address where = core::address_of(pointer);
  return checker_ ? checker_->find(where) : engine_->find(where);
}

core::range pool_state::declare(queue_state& q, const void* pointer) {
  if (const core::range own = find_quickly(q, pointer); own.size != 0) return own;
  const auto block = engine_->declare(q.as_core, core::address_of(pointer));
  return block && !checker_ ? *block : require_live(pointer);
}

core::range pool_state::require_live(const void* pointer) {
  if (const auto block = find(pointer)) return *block;
  throw invalid_pointer{core::concat(pointer, " is in a pool of ", to_string(memory),
                                     " memory, but in no live block; has it been freed?")};
}

core::obligations pool_state::users_of(queue_state& q, core::address start) {
  if (const auto whole = engine_->find(start)) start = whole->start;  // with check mode's guards
  return engine_->owed_at_free(q.as_core, start).value_or(core::obligations{});
}

std::size_t pool_state::trim(std::size_t keep) {
  require_unforked();
  if (checker_) checker_->empty_quarantine();
  return engine_->trim(keep);
}

void pool_state::after_synchronizing() {
  if (checker_) checker_->advance();
  engine_->shed();
}

statistics pool_state::stats() {
  require_unforked();
  statistics result = engine_->stats();
  if (checker_) checker_->correct(result);
  return result;
}

void pool_state::record(action what, const queue_state& q, core::range block,
                        const allocation_options* options) const {
  if (recorder_ == nullptr) return;
  core::recorded_event e{what,   block.start,         block.size, q.timeline->id(),
                         memory, device.info.resource};
  if (options != nullptr) {
    e.alignment = options->alignment;
    e.label = options->label;
    e.file = options->place.file;
    e.line = options->place.line;
  }
  recorder_->record(e);
}

wish::wish() { only_wishing = true; }
wish::~wish() { only_wishing = false; }

void reject_foreign_free(const void* pointer) {
  const std::string message =
      core::concat("cannot free ", pointer,
                   ": no pool holds it; it came from another allocator, or was freed before");
  if (checking_by_default()) report_finding("foreign free: " + message);
  throw invalid_pointer{message};
}

void throw_too_many(std::size_t count, std::size_t element_size) {
  throw out_of_range{core::concat("the size overflows: ", count, " elements of ", element_size,
                                  " bytes are more than any address space holds")};
}

}  // namespace cistern::detail
