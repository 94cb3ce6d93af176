/// @file
/// The byte-level interface, on which the typed headers are built.
/// Each function has the rules of its typed namesake. Freeing and declaring a queue need no
/// types: see deallocate() and used_on().
#pragma once

#include <cistern/export.h>
#include <cistern/allocation_options.hpp>
#include <cistern/event.hpp>
#include <cistern/kind.hpp>
#include <cistern/queue.hpp>
#include <cistern/region.hpp>

#include <cstddef>
#include <future>
#include <span>

namespace cistern {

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

/// One range.
CISTERN_API event copy(queue_ref q, const piece& p, const after_events& after, completion done);

/// A box.
CISTERN_API event copy(queue_ref q, const box_piece& p, const after_events& after, completion done);

/// Strided arrays, of which one may be flat.
CISTERN_API event copy(queue_ref q, const strided_region& from, const strided_region& to,
                       std::size_t element_size, const after_events& after, completion done);

/// A batch.
CISTERN_API event copy(queue_ref q, std::span<const piece> pieces, const after_events& after);

/// One range or a batch.
CISTERN_API std::future<void> copy_in_background(queue_ref q, std::span<const piece> pieces,
                                                 const after_events& after);

/// `to` holds a whole number of values.
CISTERN_API event fill(queue_ref q, region to, std::span<const std::byte> value,
                       const after_events& after);

/// Each element of `to` is one value.
CISTERN_API event fill_strided(queue_ref q, const strided_region& to,
                               std::span<const std::byte> value, const after_events& after);

/// Only a hint.
CISTERN_API event prefetch(queue_ref q, region memory, const after_events& after);

/// Gives the advice if it `holds`, and withdraws it if not.
CISTERN_API void advise(queue_ref q, region memory, advice hint, bool holds);

}  // namespace untyped
}  // namespace cistern
