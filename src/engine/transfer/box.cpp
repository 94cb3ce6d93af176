// Pitched copies.
#include <cstring>

#include "engine/device_state.hpp"
#include "engine/transfer/route.hpp"

namespace cistern::engine {
namespace {

// A box placed in its range, in bytes.
struct placed_box : core::strided {
  region whole;  // from its first byte to its last
};

placed_box place(region within, const layout& at, const extent& size, std::size_t element,
                 const char* end) {
  bool overflow = false;
  const auto multiply_add = [&](std::size_t a, std::size_t b, std::size_t c) {
    std::size_t result = 0;
    overflow = __builtin_mul_overflow(a, b, &result) ||
               __builtin_add_overflow(result, c, &result) || overflow;
    return result;
  };
  const std::size_t row_pitch = at.row_pitch != 0 ? at.row_pitch : size.x;
  const std::size_t slice = multiply_add(size.y - 1, row_pitch, size.x);
  const std::size_t slice_pitch =
      at.slice_pitch != 0 ? at.slice_pitch : multiply_add(size.y, row_pitch, 0);
  const std::size_t length = multiply_add(size.z - 1, slice_pitch, slice);
  const std::size_t available = within.bytes / element;

  if (overflow || at.offset > available || length > available - at.offset) {
    throw out_of_range{
        fmt::format("a box of {} x {} x {} at offset {} with pitches {} and {} does not fit in the "
                    "{}'s {} elements",
                    size.x, size.y, size.z, at.offset, row_pitch, slice_pitch, end, available)};
  }
  if ((size.y > 1 && row_pitch < size.x) || (size.z > 1 && slice_pitch < slice)) {
    throw invalid_argument{fmt::format("the {}'s pitches, {} and {}, make its rows overlap", end,
                                       row_pitch, slice_pitch)};
  }
  std::byte* const start = within.start != nullptr
                               ? static_cast<std::byte*>(within.start) + at.offset * element
                               : nullptr;
  return {{start, size.x * element, size.y, size.z, size.y > 1 ? row_pitch * element : 0,
           size.z > 1 ? slice_pitch * element : 0},
          {start, length * element, within.memory}};
}

// Two faces of one array interleave without touching, so compare row by row.
bool rows_overlap(const placed_box& a, const placed_box& b) {
  if (!overlap(range_of(a.whole), range_of(b.whole))) return false;
  const auto row = [&](const placed_box& box, std::size_t n) {
    return core::range{core::address_of(box.row(n)), box.row_bytes};
  };
  const std::size_t rows = a.rows * a.slices;
  for (std::size_t i = 0, j = 0; i < rows && j < rows;) {
    if (overlap(row(a, i), row(b, j))) return true;
    ++(row(a, i).start < row(b, j).start ? i : j);
  }
  return false;
}

void copy_by_rows(sequence& commands, const placed_box& from, const placed_box& to) {
  for (std::size_t n = 0; n < from.rows * from.slices; ++n)
    commands.copy({to.row(n), from.row(n), from.row_bytes});
}

void copy_rows_on_host(const placed_box& from, const placed_box& to) {
  for (std::size_t n = 0; n < from.rows * from.slices; ++n)
    std::memcpy(to.row(n), from.row(n), from.row_bytes);
}

// The host packs its end's rows into the ring. Without one, each row is a copy of its own.
void copy_with_one_pageable_end(queue_state& q, sequence& commands, const placed_box& from,
                                const placed_box& to, core::direction way) {
  const bool uploads = way == core::direction::upload;
  const placed_box& pageable = uploads ? from : to;
  const placed_box& reachable = uploads ? to : from;
  const device_state& device = q.home->device;
  const bool can_stage = device.facts.shares_pinned_allocations &&
                         (reachable.is_contiguous() || device.api.has_kernels());
  if (can_stage && copy_staged(q, commands, way, pageable, reachable)) return;
  commands.will_wait();
  copy_by_rows(commands, from, to);
  commands.wait();
}

}  // namespace

submitted copy_box(queue_state& q, const box_piece& p, core::marker_ptr after, completion done) {
  if (p.box.x == 0 || p.box.y == 0 || p.box.z == 0) return sequence{q, std::move(after)}.finish();
  if (p.element_size == 0) throw invalid_argument{"a box's elements cannot be of 0 bytes"};
  const placed_box from = place(p.from, p.from_layout, p.box, p.element_size, "source");
  const placed_box to = place(p.to, p.to_layout, p.box, p.element_size, "destination");
  if (from.is_contiguous() && to.is_contiguous())
    return copy(q, {from.whole, to.whole}, std::move(after), done);

  const observed_transfer observed{"copy box", to.bytes()};
  const endpoint reading{q, from.whole};
  const endpoint writing{q, to.whole};
  reading.require_local();
  writing.require_local();
  if (rows_overlap(from, to))
    throw invalid_argument{"the source and destination boxes overlap; copy through a temporary"};

  sequence commands{q, std::move(after)};
  if (reading.is_pageable() && writing.is_pageable()) {
    commands.on_host([&] { copy_rows_on_host(from, to); });
  } else if (reading.is_pageable() || writing.is_pageable()) {
    const auto way = reading.is_pageable() ? core::direction::upload : core::direction::download;
    copy_with_one_pageable_end(q, commands, from, to, way);
  } else {
    const bool waits = must_wait(done, reading, writing);
    if (waits) commands.will_wait();
    if (q.home->device.api.has_kernels()) {
      commands.submit(&core::stream::copy_box, to, from, std::size_t{0}, to.bytes());
    } else {
      copy_by_rows(commands, from, to);
    }
    if (waits) commands.wait();
  }
  return std::move(commands).finish();
}

}  // namespace cistern::engine
