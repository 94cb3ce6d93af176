// <cistern/memory.hpp>, and the allocations of <cistern/untyped.hpp>
#include <cistern/memory.hpp>

#include <algorithm>

#include "api/pools.hpp"
#include "base/text.hpp"
#include "runtime/graphs.hpp"
#include "runtime/process.hpp"

namespace cistern {
namespace {

using detail::pool_state;
using detail::process;
using detail::queue_state;

void deallocate_after(queue_state& q, const void* pointer, const event_list& events) {
  if (pointer == nullptr || detail::forked) return;
  if (const auto owner = pool_state::holding(pointer)) return owner->deallocate(q, pointer, events);

  if (q.is_capturing()) detail::require_not_recording(q.queue, "free memory that is not pooled");
  core::dependencies work;
  work.add(q.order, q.order->now());
  if (!events.empty()) work.add(detail::timeline_of(events), 1);
  if (process::get().foreign_blocks.free_after(pointer, std::move(work))) return;

  if (process::get().checking_pools != 0)
    process::get().report_finding(fmt::format("foreign or double free at {}", pointer));
  throw invalid_pointer{fmt::format(
      "cannot free {}: no pool holds it; was it freed twice? For plain USM, see adopt_usm",
      pointer)};
}

struct live_block {
  std::shared_ptr<pool_state> owner;
  std::size_t bytes;
};

live_block require_block(const queue_state& q, const void* pointer, std::string_view action) {
  auto owner = pool_state::holding(pointer);
  const auto found = owner ? owner->top().find(core::address_of(pointer), &q) : std::nullopt;
  if (!found || found->start != core::address_of(pointer))
    throw invalid_pointer{fmt::format("cannot {} {}: no live block starts there", action, pointer)};
  owner->require_reachable_from(q);
  owner->require_awake();
  return {std::move(owner), found->size};
}

// Other queues may still be writing the block, unless it is a graph's and only `q` has used it.
void copy_contents(queue_ref q, const live_block& old, void* from, void* to, std::size_t bytes,
                   untyped::completion done) {
  const core::address start = core::address_of(from);
  core::pool& blocks = old.owner->blocks();
  if (!q.impl().is_capturing() || !blocks.retained.contains(start) ||
      blocks.count_users(start) != 1)
    old.owner->users_of(q.impl(), start).make_wait(*q.impl().timeline);
  untyped::copy(q, untyped::piece{{from, bytes, old.owner->memory}, {to, bytes, old.owner->memory}},
                {}, done);
}

}  // namespace

void detail::deallocate_anywhere(queue_state& q, const void* pointer, const pool_state* likely) {
  if (likely != nullptr && likely->deallocate_if_known(q, pointer)) return;
  for (const kind memory : {kind::pinned, kind::shared, kind::host}) {
    const pool_state* p = q.home->default_pool(memory);
    if (p != nullptr && p->deallocate_quickly(q, pointer)) return;
  }
  deallocate_after(q, pointer, {});
}

void* untyped::allocate(queue_ref q, std::size_t bytes, kind memory,
                        const allocation_options& options) {
  return detail::allocate_from(detail::default_pool_of(*q.impl().home, memory), q.impl(), bytes,
                               options);
}

void deallocate(queue_ref q, const void* pointer) {
  detail::deallocate_from(q.impl().home->default_pool(kind::device), q.impl(), pointer);
}

void deallocate(queue_ref q, const void* pointer, const event_list& events) {
  deallocate_after(q.impl(), pointer, events);
}

void untyped::deallocate_or_warn(queue_ref q, const void* pointer) noexcept {
  try {
    deallocate(q, pointer);
  } catch (const std::exception& failure) {
    core::warn(failure.what());
  }
}

void* untyped::reallocate(queue_ref queue, void* pointer, std::size_t bytes,
                          std::size_t bytes_to_keep, const allocation_options& options) {
  detail::require_unforked();
  if (pointer == nullptr) return allocate(queue, bytes, kind::device, options);
  if (bytes == 0) {
    deallocate(queue, pointer);
    return nullptr;
  }
  queue_state& q = queue.impl();
  const live_block old = require_block(q, pointer, "reallocate");
  if (!q.is_capturing() &&
      old.owner->top().resize(q, {core::address_of(pointer), old.bytes}, bytes, options))
    return pointer;

  const std::size_t kept = std::min({bytes_to_keep, old.bytes, bytes});
  if (kept != 0 && !q.is_capturing()) {
    detail::require_not_recording(q.queue, "move a block",
                                  "the copy would run after the old block was freed; reserve the "
                                  "size before the recording begins");
  }
  void* const fresh = old.owner->allocate(q, bytes, options);
  try {
    // The caller gets no event, so unless the queue orders its next kernel, the copy ends here.
    const bool ordered = q.order->in_order() && old.owner->wants_queue_order(options);
    if (kept != 0)
      copy_contents(queue, old, pointer, fresh, kept,
                    ordered ? completion::later : completion::all);
  } catch (...) {
    deallocate(queue, fresh);
    throw;
  }
  deallocate(queue, pointer);
  return fresh;
}

void adopt_usm(queue_ref q, void* pointer) {
  detail::require_unforked();
  if (pointer == nullptr) return;
  const sycl::context& context = q.impl().home->context;
  if (pool_state::holding(pointer)) {
    require_block(q.impl(), pointer, "adopt");
    return;
  }
  if (sycl::get_pointer_type(pointer, context) == sycl::usm::alloc::unknown)
    throw invalid_pointer{
        fmt::format("cannot adopt {}: it is not USM of the queue's context", pointer)};
  process::get().foreign_blocks.add(pointer, context);
}

void* release_usm(queue_ref q, void* pointer) {
  detail::require_unforked();
  if (pointer == nullptr || process::get().foreign_blocks.remove(pointer)) return pointer;
  const live_block old = require_block(q.impl(), pointer, "release");
  const pool_state& from = *old.owner;
  if (from.memory == kind::host) throw invalid_pointer{"cannot release host memory: it is not USM"};

  using sycl::usm::alloc;
  const alloc on_device = from.memory == kind::device ? alloc::device : alloc::shared;
  void* const plain = detail::call_sycl("allocate memory", [&] {
    const std::size_t bytes = core::round_up(old.bytes, core::granule);  // as C's call demands
    return sycl::aligned_alloc(core::granule, bytes, from.device.device, from.context,
                               from.memory == kind::pinned ? alloc::host : on_device);
  });
  if (plain == nullptr) {
    detail::backend::discard_allocation_error();
    throw out_of_memory{fmt::format("out of memory: the driver has no {} to release a block into",
                                    core::format_size(old.bytes))};
  }
  try {
    copy_contents(q, old, pointer, plain, old.bytes, untyped::completion::all);
  } catch (...) {
    sycl::free(plain, from.context);
    throw;
  }
  deallocate(q, pointer);
  return plain;
}

void used_on(queue_ref q, const void* pointer) {
  detail::require_unforked();
  if (const auto owner = pool_state::holding(pointer)) {
    owner->require_reachable_from(q.impl());
    owner->declare(q.impl(), pointer);
  }
}

std::optional<block_info> lookup(const void* pointer) {
  detail::require_unforked();
  const auto owner = pool_state::holding(pointer);
  const auto block = owner ? owner->top().find(core::address_of(pointer), nullptr) : std::nullopt;
  if (!block) return std::nullopt;
  return block_info{core::pointer_to(block->start), block->size, owner->memory,
                    device{owner->device}};
}

std::vector<std::string> check_memory() {
  detail::require_unforked();
  if (!detail::exiting) {
    for (const auto& pool : process::get().pools.alive()) pool->top().inspect();
  }
  return process::get().findings.with([](auto& list) { return std::exchange(list, {}); });
}

}  // namespace cistern
