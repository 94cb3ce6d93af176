// Copies of one range.
#include <algorithm>
#include <optional>

#include "base/text.hpp"
#include "transfer/contiguous.hpp"
#include "transfer/endpoint.hpp"

namespace cistern::transfer {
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

std::optional<core::direction> pageable_direction(const queue_state& q, const endpoint& from,
                                                  const endpoint& to) {
  const auto suits = [&](const endpoint& host, const endpoint& device) {
    return host.memory == kind::host && (device.memory == kind::device || !device.owner) &&
           may_be_staged(q, {to.start, from.start, from.bytes}) && host.is_pageable(q) &&
           device.is_on_device(q);
  };
  if (suits(from, to)) return core::direction::upload;
  if (suits(to, from)) return core::direction::download;
  return std::nullopt;
}

std::pair<endpoint, endpoint> ends_of(queue_state& q, const piece& p) {
  std::pair ends{endpoint{q, p.from}, endpoint{q, p.to}};
  if (p.from.start != p.to.start && overlap(range_of(p.from), range_of(p.to))) {
    throw invalid_argument{fmt::format(
        "the ends of this copy of {} bytes overlap; copy through a temporary", p.from.bytes)};
  }
  return ends;
}

}  // namespace

void check_copy(queue_state& q, const piece& p) {
  if (p.from.bytes != 0) ends_of(q, p);
}

event copy(queue_state& q, const piece& p, const event_list& after, completion done) {
  const std::size_t bytes = p.from.bytes;
  if (bytes != p.to.bytes) detail::throw_unequal(bytes, p.to.bytes);
  if (bytes == 0) return sequence{q, after}.finish();

  const auto [from, to] = ends_of(q, p);
  const bool waits = done == completion::host_ends
                         ? from.is_host_accessible(q) || to.is_host_accessible(q)
                         : done == completion::all;
  sequence commands{q, after};
  if (waits) commands.will_wait();
  if (from.start == to.start) {
    commands.submit(backend::submit_nothing);
  } else if (from.foreign || to.foreign) {
    relay(q, commands, from, to, bytes);
  } else if (const auto way = pageable_direction(q, from, to)) {
    copy_pageable(q, commands, {to.start, from.start, bytes}, *way);
  } else {
    copy_directly(q, commands, {to.start, from.start, bytes});
  }
  if (waits) commands.wait();
  return std::move(commands).finish();
}

}  // namespace cistern::transfer
