// Copies of many pieces.
#include <algorithm>

#include "runtime/process.hpp"
#include "transfer/endpoint.hpp"
#include "transfer/packer.hpp"

namespace cistern::transfer {
namespace {

// The pieces run in no particular order, so nothing that one writes may be touched by another.
void require_disjoint(std::span<const piece> pieces) {
  std::vector<core::range> written;
  written.reserve(pieces.size());
  for (const piece& p : pieces) {
    if (p.to.bytes != 0) written.push_back(range_of(p.to));
  }
  if (written.empty()) return;
  if (!std::ranges::is_sorted(written, {}, &core::range::start))
    std::ranges::sort(written, {}, &core::range::start);

  const core::range all_written{written.front().start,
                                written.back().end() - written.front().start};
  const auto is_written = [&](const piece& p) {
    const core::range read = range_of(p.from);
    if (read.size == 0 || !overlap(read, all_written)) return false;
    return overlap(read, *std::ranges::upper_bound(written, read.start, {}, &core::range::end));
  };
  if (std::ranges::adjacent_find(written, overlap) != written.end() ||
      std::ranges::any_of(pieces, is_written)) {
    throw invalid_argument{"a destination in this batch overlaps another destination or a source"};
  }
}

// Resolves one side of the pieces. Most are like the one before: in the same block, in the same
// pool, or in none.
class side {
public:
  kind memory_of(queue_state& q, region r) {
    const core::range wanted = range_of(r);
    const bool is_settled = r.memory != kind::host || pageable_.contains(wanted.start);
    if (is_settled && covers(unpooled_, wanted)) return at_worst(r.memory);
    if (owner_ && (covers(block_, wanted) || covers(owner_->find_quickly(q, r.start), wanted)))
      return owner_->memory;

    const endpoint end{q, r};
    end.require_local(q);
    if (end.owner) {
      owner_ = end.owner;
      block_ = end.block;
    } else if (end.memory == kind::host && !end.is_pageable(q)) {
      return end.is_on_device(q) ? kind::device : kind::pinned;
    } else {
      unpooled_ = detail::process::get().addresses.vacancy_around(r.start);
      if (end.memory == kind::host && !q.home->device.is_cpu)
        pageable_ = {core::round_down(wanted.start, page), page};
    }
    return end.owner ? end.memory : at_worst(end.memory);
  }

private:
  // A device view may lie over somebody else's pinned or shared memory. Waiting for the batch as
  // if it did costs less than asking about each piece.
  static kind at_worst(kind claimed) { return claimed == kind::device ? kind::shared : claimed; }

  // A host range may lie over somebody else's device memory, which only the runtime can tell.
  // A GPU's driver sets aside at least this much address space at a time, so one answer holds for
  // all of it.
  static constexpr std::size_t page = 2 * core::MiB;

  std::shared_ptr<detail::pool_state> owner_;
  core::range block_;
  core::range unpooled_;
  core::range pageable_;
};

// The kinds of each piece's source and destination.
std::vector<std::pair<kind, kind>> resolve(queue_state& q, std::span<const piece> pieces) {
  std::vector<std::pair<kind, kind>> kinds(pieces.size());
  side sources;
  side destinations;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto& [from, to] = pieces[i];
    if (from.bytes != to.bytes) detail::throw_unequal(from.bytes, to.bytes);
    if (to.bytes != 0) kinds[i] = {sources.memory_of(q, from), destinations.memory_of(q, to)};
  }
  require_disjoint(pieces);
  return kinds;
}

}  // namespace

void check_batch(queue_state& q, std::span<const piece> pieces) { resolve(q, pieces); }

event copy_batch(queue_state& q, std::span<const piece> pieces, const event_list& after) {
  packer::expect(q, pieces);
  const auto kinds = resolve(q, pieces);
  const auto is_touched_in_place = [](kind k) { return k == kind::pinned || k == kind::shared; };

  sequence commands{q, after};
  commands.wait();
  commands.note_time();
  packer packed{q, commands, pieces.size()};
  bool borrows_host_memory = false;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto& [from, to] = pieces[i];
    if (to.bytes == 0) continue;
    const auto [source, destination] = kinds[i];
    packed.add({static_cast<std::byte*>(to.start), static_cast<std::byte*>(from.start), to.bytes},
               source == kind::host, destination == kind::host);
    borrows_host_memory |= is_touched_in_place(source) || is_touched_in_place(destination);
  }
  packed.flush();
  if (borrows_host_memory) commands.wait();
  return std::move(commands).finish();
}

}  // namespace cistern::transfer
