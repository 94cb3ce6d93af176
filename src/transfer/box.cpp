// Pitched copies.
#include <cistern/transfer.hpp>

#include "base/text.hpp"
#include "runtime/access.hpp"
#include "transfer/endpoint.hpp"
#include "transfer/packer.hpp"

namespace cistern::detail {
namespace {

// A box placed in its range, in bytes.
struct placed_box : kernels::box {
  region span;  // from its first byte to its last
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
    throw out_of_range{core::concat("a box of ", size.x, " x ", size.y, " x ", size.z,
                                    " at offset ", at.offset, " with pitches ", row_pitch, " and ",
                                    slice_pitch, " does not fit in the ", end, "'s ", available,
                                    " elements")};
  }
  if ((size.y > 1 && row_pitch < size.x) || (size.z > 1 && slice_pitch < slice)) {
    throw invalid_argument{core::concat("the ", end, "'s pitches, ", row_pitch, " and ",
                                        slice_pitch, ", make its rows overlap")};
  }
  std::byte* const start = within.start != nullptr
                               ? static_cast<std::byte*>(within.start) + at.offset * element
                               : nullptr;
  return {{start, size.y > 1 ? row_pitch * element : 0, size.z > 1 ? slice_pitch * element : 0},
          {start, length * element, within.memory}};
}

// Two faces of one array interleave without touching, so compare row by row.
bool rows_overlap(const placed_box& a, const placed_box& b, const extent& size,
                  std::size_t row_bytes) {
  if (!overlap(range_of(a.span), range_of(b.span))) return false;
  const auto row = [&](const placed_box& box, std::size_t n) {
    return core::range{core::address_of(box.row(n % size.y, n / size.y)), row_bytes};
  };
  for (std::size_t i = 0, j = 0; i < size.y * size.z && j < size.y * size.z;) {
    if (overlap(row(a, i), row(b, j))) return true;
    ++(row(a, i).start < row(b, j).start ? i : j);
  }
  return false;
}

}  // namespace

event copy_box(queue_ref queue, region from, const layout& from_layout, region to,
               const layout& to_layout, const extent& box, std::size_t element_size,
               const event_list& after, completion done) {
  return transfer("copy a box", [&] {
    queue_state& q = access::state(queue);
    if (box.x == 0 || box.y == 0 || box.z == 0) return sequence{q, after}.finish();

    const placed_box source = place(from, from_layout, box, element_size, "source");
    const placed_box destination = place(to, to_layout, box, element_size, "destination");
    const std::size_t row_bytes = box.x * element_size;
    const std::size_t bytes = row_bytes * box.y * box.z;
    if (source.span.bytes == bytes && destination.span.bytes == bytes) {
      return copy(queue, {source.span, destination.span}, after, done);
    }

    const endpoint reading{q, source.span};
    const endpoint writing{q, destination.span};
    reading.require_local(q);
    writing.require_local(q);
    if (rows_overlap(source, destination, box, row_bytes)) {
      throw invalid_argument{"the source and destination boxes overlap; copy through a temporary"};
    }
    const bool from_pageable = reading.is_pageable(q);
    const bool to_pageable = writing.is_pageable(q);
    const auto in_place_on_host = [&](const endpoint& end, bool pageable) {
      return !pageable && end.is_host_accessible(q);
    };
    const bool waits = done == completion::host_ends && (in_place_on_host(reading, from_pageable) ||
                                                         in_place_on_host(writing, to_pageable));

    sequence commands{q, after};
    if (waits) commands.will_wait();
    if (from_pageable || to_pageable) {
      commands.wait();
      commands.note_time();
      packer packed{q, commands, box.y * box.z};
      for (std::size_t z = 0; z < box.z; ++z) {
        for (std::size_t y = 0; y < box.y; ++y) {
          packed.add({destination.row(y, z), source.row(y, z), row_bytes}, from_pageable,
                     to_pageable);
        }
      }
      packed.flush();
    } else {
      commands.submit([&](sycl::queue& on, const event_list& events) {
        return kernels::copy_box(on, events, destination, source, row_bytes, box.y, box.z);
      });
    }
    if (waits) commands.wait();
    return std::move(commands).finish();
  });
}

}  // namespace cistern::detail
