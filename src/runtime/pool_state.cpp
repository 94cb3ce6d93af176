#include "runtime/pool_state.hpp"

#include <bit>

#include "backend/backend.hpp"
#include "base/options.hpp"
#include "runtime/graphs.hpp"
#include "runtime/process.hpp"
#include "runtime/usm_source.hpp"

namespace cistern::detail {
namespace {

constexpr std::uint64_t key_of_no_heap = UINT64_MAX;

std::uint64_t next_pair_of_keys() {
  static std::atomic<std::uint64_t> last{0};
  return last += 2;
}

void require_kind(const device_info& device, kind memory) {
  if (memory > kind::host) throw invalid_argument{"the kind of memory is not one of the four"};
  if ((memory == kind::pinned && !device.pinned_memory) ||
      (memory == kind::shared && !device.shared_memory)) {
    throw unsupported{fmt::format("{} has no {} memory", device.name, to_string(memory))};
  }
}

}  // namespace

class pool_state::base_resource final : public resource {
public:
  explicit base_resource(pool_state& owner) : pool_{owner}, blocks_{owner.blocks()} {}

  // With adaptors, speed matters less than an error that can name every holder.
  core::address allocate(queue_state& q, std::size_t bytes,
                         const allocation_options& options) override {
    const bool named = !options.label.empty() || !pool_.is_plain();
    return blocks_.try_allocate(
        heap_for(q, pool_.wants_queue_order(options)),
        {bytes, static_cast<std::uint8_t>(std::countr_zero(options.alignment)),
         named ? pool_.sites_.tag_of(options) : std::uint16_t{0}});
  }

  void note_failure(queue_state&, std::size_t, const allocation_options&) override {}
  void note_spill(queue_state&, core::range, const allocation_options&) override {}

  void deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events) override {
    core::queue_heap* const own = events ? nullptr : q.find_heap(pool_.key_);
    if (own != nullptr && core::pool::deallocate(*own, start)) return;
    if (blocks_.deallocate(q.order, start, events)) return;
    const auto around = blocks_.find(start);
    throw invalid_pointer{fmt::format(
        "cannot free {}: {}", core::pointer_to(start),
        around ? fmt::format("it is {} bytes inside a live block", start - around->start)
               : fmt::format("no live block of {} memory starts there; was it freed twice?",
                             to_string(pool_.memory)))};
  }

  bool release_block(queue_state& /*q*/, core::address start) override {
    return blocks_.release_block(start);
  }

  bool resize(queue_state& q, core::range block, std::size_t bytes,
              const allocation_options& options) override {
    return bytes <= core::largest_request && std::has_single_bit(options.alignment) &&
           block.start % options.alignment == 0 &&
           blocks_.resize(q.order, block.start, bytes, !pool_.wants_queue_order(options));
  }

  void set_size_in_use(queue_state&, core::address, std::size_t) override {}

  std::optional<core::range> find(core::address where, const queue_state* likely) override {
    core::queue_heap* const h = likely != nullptr ? likely->find_heap(pool_.key_) : nullptr;
    const core::range own = h != nullptr ? core::pool::find(*h, where) : core::range{};
    return own.size != 0 ? own : blocks_.find(where);
  }

  void mark_discardable(core::address start) override { blocks_.mark_discardable(start); }
  std::size_t trim(std::size_t keep) override {
    pool_.end_finished_exports();
    return blocks_.trim(keep);
  }
  statistics stats() override { return blocks_.stats(); }
  std::size_t live_bytes() override { return blocks_.live_bytes(); }
  void after_synchronizing() override {
    pool_.end_finished_exports();
    blocks_.release_surplus();
  }
  void inspect() override {}
  void report_leaks() override {}

private:
  core::queue_heap& heap_for(queue_state& q, bool queue_order) {
    const std::uint64_t key = pool_.key_ + (queue_order == pool_.wants_queue_order({}) ? 0 : 1);
    if (core::queue_heap* h = q.find_heap(key)) return *h;
    pool_.require_reachable_from(q);
    return q.open_heap(key, pool_, queue_order);
  }

  pool_state& pool_;
  core::pool& blocks_;
};

std::shared_ptr<pool_state> pool_state::create(const sycl::context& context, device_state& device,
                                               kind memory, const pool_options& options,
                                               bool share_slabs) {
  require_unforked();
  require_kind(device.info, memory);
  auto state = make_fork_safe<pool_state>(context, device, memory);

  const bool can_share_slabs =
      memory == kind::device || backend::has_concurrent_access(device.device, memory);
  const bool caching =
      options.caching ? *options.caching : core::options::caching.read() && can_share_slabs;
  const auto source = make_usm_source(context, device.device, memory, state);
  const bool can_map = source->mappable() != nullptr && caching && share_slabs;
  const bool use_virtual = options.backing ? options.backing == backing::virtual_memory
                                           : core::options::virtual_backing.read() && can_map;
  const bool on_device = memory == kind::device || memory == kind::shared;

  state->backing_ = use_virtual ? backing::virtual_memory : backing::slabs;
  state->blocks_ =
      core::pool::create(source, {.caching = caching,
                                  .shared_slabs = share_slabs,
                                  .virtual_backing = use_virtual,
                                  .budget = device.resolve(options.budget, memory),
                                  .device_budget = on_device ? device.budget : nullptr,
                                  .capacity = memory == kind::device ? device.capacity : nullptr,
                                  .release_threshold = options.release_threshold,
                                  .pending_limit = options.pending_limit,
                                  .lead_in = memory != kind::host ? core::granule : 0});
  state->lasting_ = std::make_shared<base_resource>(*state);
  state->top_ = state->lasting_.get();
  process::get().arrange_shutdown();
  return state;
}

pool_state::pool_state(sycl::context c, device_state& d, kind k)
    : context{std::move(c)}, device{d}, memory{k}, key_{next_pair_of_keys()}, fast_key_{key_} {}

pool_state::~pool_state() {
  if (!lasting_) return;
  try {
    if (!exiting) top().inspect();
    top().report_leaks();
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void pool_state::wrap(const make_adaptor& adaptor) {
  const std::lock_guard lock{mutex_};
  top_ = (lasting_ = adaptor(lasting_)).get();
  has_lasting_adaptor_ = true;
  update_fast_key();
}

void pool_state::switch_recording(bool on, const make_adaptor& adaptor) {
  const std::lock_guard lock{mutex_};
  if (on && !recording_) recording_ = adaptor(lasting_);
  top_ = on ? recording_.get() : lasting_.get();
  update_fast_key();
}

void pool_state::update_fast_key() {
  const bool plain = !has_lasting_adaptor_ && top_ == lasting_.get() && !asleep_;
  fast_key_ = plain ? key_ : key_of_no_heap;
}

std::shared_ptr<pool_state> pool_state::holding(const void* pointer) {
  return process::get().addresses.find(pointer);
}

void pool_state::require_reachable_from(const queue_state& q) const {
  if (is_reachable_from(q)) return;
  throw context_mismatch{
      fmt::format("this {} memory on {} belongs to another context than the queue on {}; "
                  "cistern::copy can move data between contexts",
                  to_string(memory), device.info.resource, q.home->device.info.resource)};
}

void require_valid(std::size_t bytes, const allocation_options& options) {
  if (!std::has_single_bit(options.alignment) || options.alignment > core::largest_request) {
    throw invalid_argument{fmt::format(
        "the alignment is {}; it must be a power of two, at most 2^47", options.alignment)};
  }
  if (bytes > core::largest_request) throw_too_many(bytes, 1);
}

void* pool_state::allocate(queue_state& q, std::size_t bytes, const allocation_options& options,
                           effort how) {
  require_unforked();
  require_valid(bytes, options);
  if (bytes == 0) return nullptr;
  if (const auto graph = q.capturing_owner()) return graph->allocate(*this, q, bytes, options, how);

  q.for_submitting();
  const auto has_spilled = [&] {
    const auto spiller = bytes <= blocks_->limit() ? live_spiller() : nullptr;
    return spiller && spiller->spill_one();
  };
  const auto callback_wants_retry = [&] {
    const callback_scope users_code;
    return on_out_of_memory && on_out_of_memory(bytes);
  };
  do {
    require_awake();
    if (const core::address start = top().allocate(q, bytes, options))
      return core::pointer_to(start);
    if (how == effort::best) return nullptr;
  } while (end_finished_exports() || has_spilled() || callback_wants_retry());

  top().note_failure(q, bytes, options);
  throw out_of_memory{blocks_->explain_shortage({bytes}) +
                      sites_.describe_largest(blocks_->live_bytes_by_tag())};
}

void pool_state::deallocate(queue_state& q, const void* pointer, const event_list& events) {
  if (!events.empty()) require_not_recording(q.queue, "free after events", "they never finish");
  const core::address start = core::address_of(pointer);
  const auto after = events.empty() ? nullptr : timeline_of(events);
  if (const auto graph = q.capturing_owner()) {
    if (const auto block = top().find(start, &q); block && block->start == start)
      return graph->deallocate(*this, q, start);
  }
  if (blocks_->retained.contains(start)) {
    core::dependencies work;
    work.add(q.order, q.order->now());
    work.add(after, 1);
    if (blocks_->retained.defer_free(start, work)) return;
  }
  top().deallocate(q, start, after);
}

core::range pool_state::require_live(const void* pointer) {
  require_awake();
  if (const auto block = top().find(core::address_of(pointer), nullptr)) return *block;
  throw invalid_pointer{
      fmt::format("{} is in a pool of {} memory, but in no live block; has it been freed?", pointer,
                  to_string(memory))};
}

core::range pool_state::declare(queue_state& q, const void* pointer) {
  if (const core::range own = find_quickly(q, pointer); own.size != 0) return own;
  const core::range block = require_live(pointer);
  blocks_->declare(q.order, core::address_of(pointer));
  return block;
}

// An adaptor's block may lie inside the pool's.
core::dependencies pool_state::users_of(queue_state& q, core::address where) {
  const core::address start = blocks_->find(where).value_or(core::range{}).start;
  return blocks_->work_at_free(q.order, start).value_or(core::dependencies{});
}

void throw_too_many(std::size_t count, std::size_t element_size) {
  throw out_of_range{fmt::format(
      "the size overflows: {} elements of {} bytes are more than any address space holds", count,
      element_size)};
}

}  // namespace cistern::detail
