// Copies of many pieces.
#include <algorithm>

#include "engine/process.hpp"
#include "engine/transfer/copy.hpp"
#include "engine/transfer/packer.hpp"

namespace cistern::engine {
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
  if (std::ranges::adjacent_find(written, core::overlap) != written.end() ||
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
    const bool is_settled = r.memory || pageable_.contains(wanted.start);
    if (is_settled && covers(unpooled_, wanted)) return at_worst(r.memory.value_or(kind::host));
    if (pool_ && (covers(block_, wanted) || covers(pool_->find_quickly(q, r.start), wanted)))
      return pool_->memory;

    const endpoint end{q, r};
    end.require_local();
    if (end.pool) {
      pool_ = end.pool;
      block_ = end.block;
      return pool_->memory;
    }
    if (!end.memory && !end.is_pageable()) return end.is_on_device() ? kind::device : kind::pinned;
    unpooled_ = process::get().addresses.vacancy_around(r.start);
    if (!end.memory && !q.home->device.is_cpu)
      pageable_ = {core::round_down(wanted.start, page), page};
    return at_worst(end.memory.value_or(kind::host));
  }

private:
  // A device view may lie over somebody else's pinned or shared memory. Waiting for the batch as
  // if it did costs less than asking about each piece.
  static kind at_worst(kind claimed) { return claimed == kind::device ? kind::shared : claimed; }

  // A host range may lie over somebody else's device memory, which only the runtime can tell.
  // A GPU's driver sets aside at least this much address space at a time, so one answer holds for
  // all of it.
  static constexpr std::size_t page = 2 * core::MiB;

  std::shared_ptr<resource> pool_;
  core::range block_;
  core::range unpooled_;
  core::range pageable_;
};

}  // namespace

planned_batch::planned_batch(queue_state& q, std::span<const piece> pieces)
    : pieces_{pieces}, kinds_(pieces.size()) {
  side sources;
  side destinations;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const auto& [from, to] = pieces[i];
    if (from.bytes != to.bytes) detail::throw_unequal(from.bytes, to.bytes);
    if (to.bytes != 0) kinds_[i] = {sources.memory_of(q, from), destinations.memory_of(q, to)};
  }
  require_disjoint(pieces);
}

submitted planned_batch::run(queue_state& q, core::marker_ptr after) const {
  const auto is_touched_in_place = [](kind k) { return k == kind::pinned || k == kind::shared; };

  sequence commands{q, std::move(after)};
  commands.wait();
  commands.note_time();
  packer packed{q, commands, pieces_.size()};
  bool borrows_host_memory = false;
  for (std::size_t i = 0; i < pieces_.size(); ++i) {
    const auto& [from, to] = pieces_[i];
    if (to.bytes == 0) continue;
    const auto [source, destination] = kinds_[i];
    packed.add({static_cast<std::byte*>(to.start), static_cast<std::byte*>(from.start), to.bytes},
               source == kind::host, destination == kind::host);
    borrows_host_memory |= is_touched_in_place(source) || is_touched_in_place(destination);
  }
  packed.flush();
  if (borrows_host_memory) commands.wait();
  return std::move(commands).finish();
}

submitted copy_batch(queue_state& q, std::span<const piece> pieces, core::marker_ptr after) {
  core::require_unforked();
  const observed_transfer observed{"copy batch", pieces};
  packer::expect(q, pieces);
  return planned_batch{q, pieces}.run(q, std::move(after));
}

}  // namespace cistern::engine
