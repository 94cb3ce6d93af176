// Copies of one range, and reallocation, which needs one.
#include <cistern/transfer.hpp>

#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "runtime/access.hpp"
#include "transfer/contiguous.hpp"
#include "transfer/endpoint.hpp"

namespace cistern::detail {
namespace {

// Between contexts or devices the data passes through the host, after all work submitted so far on
// the queues that use either block.
void relay(queue_state& q, sequence& commands, const endpoint& from, const endpoint& to,
           std::size_t bytes) {
  commands.wait();
  const auto queue_for = [&](const endpoint& end) {
    if (!end.foreign) return q.shared_from_this();
    end.owner->users_of(q, end.block.start).wait();
    return queue_state::create(end.owner->device.context_for(end.owner->context), {});
  };
  const auto reader = queue_for(from);
  const auto writer = queue_for(to);
  const auto move = [](queue_state& on, void* destination, const void* source, std::size_t size) {
    on.queue.memcpy(destination, source, size).wait();
    on.timeline->report_errors();
  };

  commands.note_time();
  std::vector<std::byte> bounce(std::min(bytes, 8 * core::MiB));
  for (std::size_t done = 0; done < bytes; done += bounce.size()) {
    const std::size_t size = std::min(bounce.size(), bytes - done);
    move(*reader, bounce.data(), from.start + done, size);
    move(*writer, to.start + done, bounce.data(), size);
  }
  commands.note_time();
}

std::optional<core::direction> staging_direction(const queue_state& q, const endpoint& from,
                                                 const endpoint& to, std::size_t bytes) {
  const auto suits = [&](const endpoint& host, const endpoint& device) {
    return host.memory == kind::host && (device.memory == kind::device || !device.owner) &&
           is_worth_staging(q, bytes) && host.is_pageable(q) && device.is_on_device(q);
  };
  if (suits(from, to)) return core::direction::upload;
  if (suits(to, from)) return core::direction::download;
  return std::nullopt;
}

}  // namespace

event copy(queue_ref queue, const piece& p, const event_list& after, completion done) {
  return transfer("copy", [&] {
    queue_state& q = access::state(queue);
    const std::size_t bytes = p.from.bytes;
    if (bytes == 0) return sequence{q, after}.finish();

    const endpoint from{q, p.from};
    const endpoint to{q, p.to};
    const bool onto_itself = from.start == to.start;
    if (!onto_itself && overlap(range_of(p.from), range_of(p.to))) {
      throw invalid_argument{core::concat("the ends of this copy of ", bytes,
                                          " bytes overlap; copy through a temporary")};
    }
    const bool waits = done == completion::host_ends
                           ? from.is_host_accessible(q) || to.is_host_accessible(q)
                           : done == completion::all;

    sequence commands{q, after};
    if (waits) commands.will_wait();
    if (onto_itself) {
      commands.submit(portability::submit_nothing);
    } else if (from.foreign || to.foreign) {
      relay(q, commands, from, to, bytes);
    } else if (const auto way = staging_direction(q, from, to, bytes)) {
      copy_staged(q, commands, {to.start, from.start, bytes}, *way);
    } else {
      copy_directly(q, commands, {to.start, from.start, bytes});
    }
    if (waits) commands.wait();
    return std::move(commands).finish();
  });
}

void* reallocate(queue_ref queue, void* pointer, std::size_t bytes, std::size_t bytes_to_keep,
                 const allocation_options& options) {
  require_unforked();
  if (pointer == nullptr) return allocate(queue, bytes, kind::device, options);
  if (bytes == 0) {
    deallocate(queue, pointer);
    return nullptr;
  }
  queue_state& q = access::state(queue);
  const auto owner = pool_state::holding(pointer);
  const auto old = owner ? owner->find(pointer) : std::nullopt;
  if (!old || old->start != core::address_of(pointer)) {
    throw invalid_pointer{
        core::concat("cannot reallocate ", pointer, ": no live block starts there")};
  }
  owner->require_reachable_from(q);
  if (owner->resize_in_place(q, *old, bytes, options)) return pointer;

  const std::size_t kept = std::min({bytes_to_keep, old->size, bytes});
  if (kept != 0) {
    require_not_recording(q.queue, "move a block",
                          "the copy would run after the old block was freed; reserve the size "
                          "before the recording begins");
  }
  void* const fresh = owner->allocate(q, bytes, options);
  try {
    // The caller gets no event, so unless the queue orders its next kernel, the copy ends here.
    const bool ordered = q.timeline->in_order() && owner->wants_queue_order(options);
    if (kept != 0) {
      owner->users_of(q, old->start).impose_on(*q.timeline);  // they may still be writing
      copy(queue, {{pointer, kept, owner->memory}, {fresh, kept, owner->memory}}, {},
           ordered ? completion::later : completion::all);
    }
  } catch (...) {
    deallocate(queue, fresh);
    throw;
  }
  deallocate(queue, pointer);
  return fresh;
}

}  // namespace cistern::detail
