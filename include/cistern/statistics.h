/** @file
 *  What pools hold and what they have done. C++ derives its types from these, and the build reads
 *  the fields for Fortran and Python from here. */
#ifndef CISTERN_STATISTICS_H
#define CISTERN_STATISTICS_H

/* NOLINTBEGIN(modernize-*): this is C */
#include <stddef.h>
#include <stdint.h>

/** A snapshot of one pool, or the sum over several. */
typedef struct cistern_statistics {
  size_t live_bytes;           /**< Requested and not yet freed. */
  size_t live_blocks;          /**< Allocations not yet freed. */
  size_t reserved_bytes;       /**< Held from the driver. */
  size_t pending_bytes;        /**< Freed, but not yet back among the free blocks. */
  size_t largest_free_bytes;   /**< The largest single free block. */
  size_t peak_live_bytes;      /**< Exact for one pool on one thread, and otherwise sampled. */
  size_t peak_reserved_bytes;  /**< Always exact. */
  uint64_t allocations;        /**< Blocks handed out so far. */
  uint64_t driver_allocations; /**< Slabs or mappings asked of the driver. */
  uint64_t driver_frees;       /**< Slabs or mappings given back. */
  uint64_t queue_calls;        /**< Times that a queue was marked, polled or waited for. */
} cistern_statistics;

/** What spillable buffers have on the host, and what has moved. */
typedef struct cistern_spill_statistics {
  size_t spilled_bytes;      /**< On the host alone. */
  size_t host_bytes;         /**< Those, and the host copies of buffers that are back. */
  uint64_t spills;           /**< Times that a buffer left the device. */
  uint64_t bytes_copied_out; /**< Less than was spilled, if buffers were only read. */
  uint64_t bytes_copied_in;  /**< Brought back to the device. */
} cistern_spill_statistics;

/** What has happened while a scope was open, to one kind of memory on all devices. */
typedef struct cistern_scope_statistics {
  size_t live_bytes_at_start; /**< When the scope began. */
  size_t peak_live_bytes;     /**< Exact, and with the blocks from before the scope. */
  uint64_t allocations;       /**< Blocks handed out. */
  uint64_t allocated_bytes;   /**< The sum of their sizes. */
  uint64_t bytes_copied;      /**< By Cistern's own transfers, between memory of any kinds. */
} cistern_scope_statistics;
/* NOLINTEND(modernize-*) */

#endif
