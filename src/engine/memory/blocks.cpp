#include "engine/memory/blocks.hpp"

#include "engine/memory/graph_state.hpp"
#include "engine/process.hpp"
#include "engine/transfer/transfer.hpp"

namespace cistern::engine {
namespace {

// A live block that is about to change its size or its place.
struct moving_block {
  std::shared_ptr<resource> pool;
  core::range memory;
  core::live_blocks::description details;
};

moving_block require_block(const queue_state& q, const void* pointer, std::string_view action) {
  const auto found = lookup(pointer);
  if (!found || found->memory.start != core::address_of(pointer))
    throw invalid_pointer{fmt::format("cannot {} {}: no live block starts there", action, pointer)};
  found->pool->require_reachable_from(q);
  found->pool->sleep.require_awake();
  return {found->pool, found->memory, *found->pool->blocks().live.describe(found->memory.start)};
}

// Other queues may still be writing the block, unless it is a graph's and only `q` has used it.
void copy_contents(queue_state& q, const moving_block& old, void* to, std::size_t bytes,
                   completion done) {
  const auto graph = q.capturing_memory();
  if (!graph || !graph->is_used_only_by(*old.pool, q, old.memory.start))
    old.pool->work_on(q, old.memory.start).order_before(*q.stream);
  const kind memory = old.pool->memory;
  copy(q, {{core::pointer_to(old.memory.start), bytes, memory}, {to, bytes, memory}}, nullptr,
       done);
}

// Every queue that could use the old block can use the new one, once its contents are there.
void carry_record_over(queue_state& q, const moving_block& old, void* fresh) {
  core::live_blocks& live = resource::holding(fresh)->blocks().live;
  const core::address start = core::address_of(fresh);
  std::vector<timeline_ptr> users = old.details.record.users;
  if (old.details.home) users.push_back(old.details.home);
  std::erase(users, q.order);
  if (old.details.record.is_discardable) live.mark_discardable(start);
  if (users.empty() || q.is_capturing()) return;
  live.edit(start, [&](core::block_record& record) { record.ready.add(q.order, q.order->now()); });
  for (const timeline_ptr& user : users) {
    if (!user->abandoned()) live.declare(user, start);
  }
}

}  // namespace

resource& pool_of_group(queue_state& group, kind memory) {
  const bool is_known = memory >= kind::host || group.group->has_members();
  return is_known ? group.home->default_pool(memory) : group.home->pool_for_unknown_queues(memory);
}

void deallocate_anywhere(queue_state& q, const void* pointer, const core::marker_ptr& events) {
  if (pointer == nullptr || core::forked) return;
  const timeline_ptr after = events ? core::timeline_of(events) : nullptr;
  if (const auto pool = resource::holding(pointer))
    return pool->deallocate(q, core::address_of(pointer), after);

  require_not_recording(*q.stream, "free memory that is not pooled");
  core::dependencies work;
  work.add(q.order, q.order->now());
  work.add(after, core::only_epoch);
  if (process::get().adopted_blocks.free_after(pointer, std::move(work))) return;
  if (process::get().checking_pools != 0)
    process::get().report_finding(fmt::format("foreign or double free at {}", pointer));
  throw invalid_pointer{fmt::format(
      "cannot free {}: no pool holds it; was it freed twice? For plain USM, see adopt_usm",
      pointer)};
}

void* reallocate(queue_state& q, void* pointer, std::size_t bytes, std::size_t bytes_to_keep,
                 const allocation_options& options) {
  core::require_unforked();
  if (pointer == nullptr) return allocate(pool_of(q, kind::device), q, bytes, options);
  require_valid(bytes, options);
  if (bytes == 0) return deallocate(q, pointer), nullptr;

  // The block keeps its alignment, its label and its line, unless the caller gives a label.
  const moving_block old = require_block(q, pointer, "reallocate");
  const call_site site = old.pool->site_of(old.memory.start);
  allocation_options kept = site.options(std::max(options.alignment, old.details.alignment));
  kept.ready = options.ready;
  if (!options.label.empty()) kept.label = options.label;
  if (kept.place.line == 0) kept.place = options.place;
  if (!q.stream->is_recording() && old.pool->resize(q, old.memory, bytes, kept)) return pointer;

  const std::size_t to_copy = std::min({bytes_to_keep, old.memory.size, bytes});
  if (to_copy != 0 && !q.is_capturing()) {
    require_not_recording(*q.stream, "move a block",
                          "reserve the size before the recording begins, or use a graph_memory");
  }
  void* const fresh = old.pool->allocate(q, bytes, kept);
  try {
    // The caller gets no event, so unless the queue orders its next kernel, the copy ends here.
    const bool ordered = q.order->in_order() && old.pool->wants_queue_order(kept);
    if (to_copy != 0)
      copy_contents(q, old, fresh, to_copy, ordered ? completion::later : completion::all);
    carry_record_over(q, old, fresh);
  } catch (...) {
    deallocate(q, fresh);
    throw;
  }
  deallocate(old.pool.get(), q, pointer);
  return fresh;
}

void take_place_of(queue_state& q, void* old, void* fresh) {
  try {
    if (old != nullptr) carry_record_over(q, require_block(q, old, "replace"), fresh);
  } catch (...) {
    deallocate(q, fresh);
    throw;
  }
  deallocate(q, old);
}

void used_on(queue_state& q, const void* pointer) {
  core::require_unforked();
  if (const auto pool = resource::holding(pointer)) {
    device_state& here = q.home->device;
    const bool is_of_peer = &pool->device.memory != &here.memory &&
                            here.api.gain_access(pool->device.api, pool->memory);
    if (!is_of_peer) pool->require_reachable_from(q);
    pool->declare(q, pointer);
  }
}

void discard_on_suspend(const void* block) {
  core::require_unforked();
  const auto pool = resource::holding(block);
  if (!pool) throw invalid_pointer{fmt::format("cannot discard {}: no pool holds it", block)};
  pool->mark_discardable(block);
}

std::optional<found_block> lookup(const void* pointer) {
  core::require_unforked();
  auto pool = resource::holding(pointer);
  const auto block = pool ? pool->find(core::address_of(pointer)) : std::nullopt;
  if (!block) return std::nullopt;
  return found_block{*block, std::move(pool)};
}

void adopt_usm(queue_state& q, void* pointer) {
  core::require_unforked();
  if (pointer == nullptr) return;
  if (resource::holding(pointer)) return static_cast<void>(require_block(q, pointer, "adopt"));
  const kind memory = q.home->api.classify(pointer);
  if (memory == kind::host) {
    throw invalid_pointer{
        fmt::format("cannot adopt {}: it is not USM of the queue's context", pointer)};
  }
  process::get().adopted_blocks.add(pointer, q.home->source(memory));
}

void* release_usm(queue_state& q, void* pointer) {
  core::require_unforked();
  if (pointer == nullptr || process::get().adopted_blocks.remove(pointer)) return pointer;
  const moving_block old = require_block(q, pointer, "release");
  if (old.pool->memory == kind::host)
    throw invalid_pointer{"cannot release host memory: it is not USM"};
  core::memory_source& driver = old.pool->context.api.source(old.pool->memory);
  const std::size_t alignment = old.details.alignment;
  const std::size_t bytes = core::round_up(old.memory.size, alignment);  // as C's call demands
  const core::range plain{driver.allocate(bytes, alignment), bytes};
  if (plain.start == 0) {
    throw out_of_memory{fmt::format("out of memory: the driver has no {} to release a block into",
                                    core::format_size(bytes))};
  }
  try {
    copy_contents(q, old, core::pointer_to(plain.start), old.memory.size, completion::all);
  } catch (...) {
    driver.release(plain);
    throw;
  }
  deallocate(q, pointer);
  return core::pointer_to(plain.start);
}

}  // namespace cistern::engine
