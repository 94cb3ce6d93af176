/// @file
/// The byte-level interface, on which the typed headers, the C interface and `cistern run` are all
/// built. Each function has the rules of its typed namesake. Freeing and declaring a queue need no
/// types: see deallocate() and used_on().
#pragma once

#include <cistern/export.h>
#include <cistern/allocation_options.hpp>
#include <cistern/event.hpp>
#include <cistern/kind.hpp>
#include <cistern/queue.hpp>

#include <cstddef>
#include <future>
#include <span>
#include <vector>

namespace cistern {

/// The size of a box, in elements. `x` runs along memory.
struct extent {
  std::size_t x = 0;
  std::size_t y = 1;
  std::size_t z = 1;
};

/// Where a box lies in a range, in elements.
struct layout {
  std::size_t offset = 0;       ///< Of the box's first element.
  std::size_t row_pitch = 0;    ///< From one row to the next; 0 if rows are packed.
  std::size_t slice_pitch = 0;  ///< From one slice to the next; 0 if slices are packed.
};

/// Memory and transfers in bytes.
namespace untyped {

/// From the queue's default pool.
[[nodiscard]] CISTERN_API void* allocate(queue_ref q, std::size_t bytes, kind memory,
                                         const allocation_options& options);

/// Keeps at most `bytes_to_keep`.
[[nodiscard]] CISTERN_API void* reallocate(queue_ref q, void* pointer, std::size_t bytes,
                                           std::size_t bytes_to_keep,
                                           const allocation_options& options);

/// deallocate() for destructors, where a failure can only be printed.
CISTERN_API void deallocate_or_warn(queue_ref q, const void* pointer) noexcept;

/// A range without its element type.
struct region {
  void* start;
  std::size_t bytes;
  kind memory = kind::host;  ///< `host` makes a transfer find out.
};

/// The ends of a copy, of equal size.
struct piece {
  region from;
  region to;
};

/// A box and its two ends.
struct box_piece {
  region from;
  layout from_layout;
  region to;
  layout to_layout;
  extent box;
  std::size_t element_size;
};

/// What a copy waits for before it returns.
enum class completion : std::uint8_t {
  later,      ///< As copy_async().
  host_ends,  ///< As cistern::copy().
  all,        ///< Its end.
};

/// One range.
CISTERN_API event copy(queue_ref q, const piece& p, const event_list& after, completion done);

/// A box.
CISTERN_API event copy(queue_ref q, const box_piece& p, const event_list& after, completion done);

/// A batch.
CISTERN_API event copy(queue_ref q, std::span<const piece> pieces, const event_list& after);

/// One range or a batch.
CISTERN_API std::future<void> copy_in_background(queue_ref q, std::vector<piece> pieces,
                                                 const event_list& after);

/// `to` holds a whole number of values.
CISTERN_API event fill(queue_ref q, region to, std::span<const std::byte> value,
                       const event_list& after);

/// Only a hint.
CISTERN_API event prefetch(queue_ref q, region memory, const event_list& after);

}  // namespace untyped
}  // namespace cistern
