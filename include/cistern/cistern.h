/** @file
 *  Cistern's C interface. It is C99 and needs no SYCL header.
 *
 *  Every function that can fail returns a status and leaves a message for cistern_last_error(). No
 *  exception crosses it. A null handle or result pointer is an error; null memory is an error
 * unless its size is 0. The ordering rules are those of the C++ interface. */
#ifndef CISTERN_CISTERN_H
#define CISTERN_CISTERN_H

#include <cistern/export.h>
#include <cistern/statistics.h>
#include <cistern/status.h>
#include <cistern/version.h>

/* NOLINTBEGIN(modernize-*, performance-enum-size): this is C */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Where memory lives. */
typedef enum cistern_kind {
  CISTERN_KIND_DEVICE = 0, /**< On the device. Kernels only. */
  CISTERN_KIND_PINNED = 1, /**< In page-locked host memory. The host and kernels. */
  CISTERN_KIND_SHARED = 2, /**< Migrates on demand. The host and kernels. */
  CISTERN_KIND_HOST = 3    /**< Ordinary pageable memory. The host only. */
} cistern_kind;

/** When a new block may first be touched. */
typedef enum cistern_readiness {
  CISTERN_READY_AUTOMATIC = 0,   /**< In queue order for device memory, otherwise idle. */
  CISTERN_READY_QUEUE_ORDER = 1, /**< Only by later work on the allocating queue. */
  CISTERN_READY_IDLE = 2         /**< At once, by anyone. */
} cistern_readiness;

/** The particulars of one allocation. All zeros are the defaults. */
typedef struct cistern_allocation_options {
  size_t alignment;        /**< A power of two, or 0 for 256. */
  cistern_readiness ready; /**< Who may touch the new block at once. */
  const char* label;       /**< May be null. */
} cistern_allocation_options;

typedef struct cistern_device_s* cistern_device; /**< Release with cistern_device_release(). */
typedef struct cistern_queue_s* cistern_queue;   /**< Release with cistern_queue_release(). */

/** The message of this thread's latest failure, valid until its next. Never null. */
CISTERN_API const char* cistern_last_error(void);

/** "CISTERN_OUT_OF_MEMORY" and so on. Never null. */
CISTERN_API const char* cistern_status_name(cistern_status status);

/** @name Devices
 *  @{ */
/** Selects by resource string, such as "auto", "gpu:rank" or "/gpu/sycl/ref:device_id=1". A program
 *  that has loaded no SYCL runtime reaches NVIDIA's cards through their driver alone. */
CISTERN_API cistern_status cistern_device_open(const char* resource, cistern_device* device);
/** Releases the handle. Queues and blocks on the device stay valid. */
CISTERN_API cistern_status cistern_device_release(cistern_device device);
/** The name lives as long as the process. */
CISTERN_API cistern_status cistern_device_name(cistern_device device, const char** name);
/** `CISTERN_UNSUPPORTED`, with the total set, where the runtime does not say what is free. */
CISTERN_API cistern_status cistern_device_memory(cistern_device device, size_t* free_bytes,
                                                 size_t* total_bytes);
/** A size such as "8GiB", a share such as "80%", or "" for none. */
CISTERN_API cistern_status cistern_device_set_budget(cistern_device device, const char* budget);
/** The most that the device's pools may hold: its budget, or else its size. */
CISTERN_API cistern_status cistern_device_limit(cistern_device device, size_t* bytes);
/** Gives a new handle to the device's default queue. */
CISTERN_API cistern_status cistern_device_default_queue(cistern_device device,
                                                        cistern_queue* queue);
/** Takes a `sycl::queue*`. Refused for another device, or another context while blocks are live. */
CISTERN_API cistern_status cistern_device_set_default_queue(cistern_device device,
                                                            void* sycl_queue);
/** @} */

/** @name Queues
 *  @{ */
/** Makes an in-order queue. */
CISTERN_API cistern_status cistern_queue_create(cistern_device device, cistern_queue* queue);
/** Adopts a `sycl::queue*`, which need not outlive the handle. */
CISTERN_API cistern_status cistern_queue_adopt(void* sycl_queue, cistern_queue* queue);
/** Whether a handle stands for this `sycl::queue*`. That is quicker than adopting it again. */
CISTERN_API int cistern_queue_is(cistern_queue queue, const void* sycl_queue);
/** Adopts a native stream, which must stay valid for good: see cistern::adopt_stream. On a device
 * of NVIDIA's driver, `cudaStreamPerThread` stands for the default stream of the calling thread. */
CISTERN_API cistern_status cistern_queue_adopt_stream(cistern_device device, void* stream,
                                                      cistern_queue* queue);
/** Gives a new handle to the queue's device. */
CISTERN_API cistern_status cistern_queue_device(cistern_queue queue, cistern_device* device);
/** Gives an in-order queue's native stream. */
CISTERN_API cistern_status cistern_queue_stream(cistern_queue queue, void** stream);
/** Takes a `sycl::context*` and a `sycl::device*`. The handle stands for every queue that has
 * joined the context's group: see cistern::queue_group. */
CISTERN_API cistern_status cistern_queue_group(void* sycl_context, void* sycl_device,
                                               cistern_queue* group);
/** Adds the queue to its context's group. Call it before the queue uses the group's blocks. */
CISTERN_API cistern_status cistern_queue_join_group(cistern_queue queue);
/** Removes the queue from that group. Its work so far is still waited for. */
CISTERN_API cistern_status cistern_queue_leave_group(cistern_queue queue);
/** Blocks allocated on the queue stay valid. */
CISTERN_API cistern_status cistern_queue_release(cistern_queue queue);
/** Gives a `sycl::queue*` that lives as long as the handle. A device of NVIDIA's driver has none:
 *  see cistern_queue_stream(). */
CISTERN_API cistern_status cistern_queue_native(cistern_queue queue, void** sycl_queue);
/** Waits for all work so far, and reports asynchronous errors. */
CISTERN_API cistern_status cistern_synchronize(cistern_queue queue);
/** Makes `queue` wait, on the device, for the work submitted to `other` so far. */
CISTERN_API cistern_status cistern_wait_for(cistern_queue queue, cistern_queue other);
/** @} */

/** @name Memory
 *  @{ */
/** Allocates from the queue's default pool of this kind. Gives null for 0 bytes, and on failure. */
CISTERN_API cistern_status cistern_allocate(cistern_queue queue, cistern_kind kind, size_t bytes,
                                            void** pointer);
/** The same, with an alignment, a readiness or a label. */
CISTERN_API cistern_status cistern_allocate_with(cistern_queue queue, cistern_kind kind,
                                                 size_t bytes,
                                                 const cistern_allocation_options* options,
                                                 void** pointer);
/** Also names the caller's line. `options` and `file` may be null; `file` is copied. */
CISTERN_API cistern_status cistern_allocate_at(cistern_queue queue, cistern_kind kind, size_t bytes,
                                               const cistern_allocation_options* options,
                                               const char* file, unsigned line, void** pointer);
/** Whether check mode or a recording is on. */
CISTERN_API int cistern_wants_call_sites(void);
/** Frees in queue order. Null does nothing. */
CISTERN_API cistern_status cistern_deallocate(cistern_queue queue, void* pointer);
/** Resizes `*pointer`, and keeps its contents, alignment and label. On failure it is unchanged. */
CISTERN_API cistern_status cistern_reallocate(cistern_queue queue, void** pointer, size_t bytes);
/** Declares that `queue` is about to use the block around `pointer`. */
CISTERN_API cistern_status cistern_used_on(cistern_queue queue, const void* pointer);
/** Has the block's free follow `queue` too, as PyTorch's `record_stream` does. The queue waits for
 *  nothing, so the caller must have ordered it after the allocation. If in doubt, call
 *  cistern_used_on(). */
CISTERN_API cistern_status cistern_record_use(cistern_queue queue, const void* pointer);
/** Takes over plain USM, so that cistern_deallocate() frees it. */
CISTERN_API cistern_status cistern_adopt_usm(cistern_queue queue, void* pointer);
/** Replaces the block `*pointer` with plain USM of the same contents, for `sycl::free`. */
CISTERN_API cistern_status cistern_release_usm(cistern_queue queue, void** pointer);
/** Takes a `sycl::context*`, and gives back all that its pools hold unused. */
CISTERN_API cistern_status cistern_release_pools(void* sycl_context);
/** The sum over all pools of this kind on the queue's device. */
CISTERN_API cistern_status cistern_get_statistics(cistern_queue queue, cistern_kind kind,
                                                  cistern_statistics* statistics);
/** Those pools give unused memory back until at most `keep` bytes are reserved. */
CISTERN_API cistern_status cistern_trim(cistern_queue queue, cistern_kind kind, size_t keep);
/** @} */

/** @name Transfers, between memory of any kind
 *  The source comes first, as in the C++ interface and unlike `memcpy`.
 *  @{ */
/** Returns when the copy has finished. */
CISTERN_API cistern_status cistern_copy(cistern_queue queue, const void* from, void* to,
                                        size_t bytes);
/** Borrows both ends until the queue has passed. It may block if an end is pageable. */
CISTERN_API cistern_status cistern_copy_async(cistern_queue queue, const void* from, void* to,
                                              size_t bytes);
/** Writes `count` copies of a value, in queue order. The value is read before the call returns. */
CISTERN_API cistern_status cistern_fill(cistern_queue queue, void* to, size_t count,
                                        const void* value, size_t value_size);
/** @} */

/** @name Files, to and from memory of any kind: see cistern::read_file and cistern::write_file
 *  Each follows the queue's work so far. `offset` counts the file's bytes.
 *  @{ */
/** Returns when `to` is full. A missing or short file is a `CISTERN_FILE_ERROR`. */
CISTERN_API cistern_status cistern_read_file(cistern_queue queue, const char* path, void* to,
                                             size_t bytes, uint64_t offset);
/** Creates the file if need be, and never truncates it. */
CISTERN_API cistern_status cistern_write_file(cistern_queue queue, const void* from, size_t bytes,
                                              const char* path, uint64_t offset);
/** A transfer that runs beside its queue, and borrows its memory until cistern_background_wait().
 */
typedef struct cistern_background_s* cistern_background;
/** Starts cistern_read_file() beside the queue, and returns at once. */
CISTERN_API cistern_status cistern_read_file_in_background(cistern_queue queue, const char* path,
                                                           void* to, size_t bytes, uint64_t offset,
                                                           cistern_background* transfer);
/** Starts cistern_write_file() beside the queue, and returns at once. */
CISTERN_API cistern_status cistern_write_file_in_background(cistern_queue queue, const void* from,
                                                            size_t bytes, const char* path,
                                                            uint64_t offset,
                                                            cistern_background* transfer);
/** Waits for the transfer, releases the handle, and returns the transfer's status. */
CISTERN_API cistern_status cistern_background_wait(cistern_background transfer);
/** @} */

/** @name Named phases: see cistern::scope
 *  @{ */
/** A named phase, from cistern_scope_begin() to cistern_scope_end(). */
typedef struct cistern_scope_s* cistern_scope;
/** The name is copied. */
CISTERN_API cistern_status cistern_scope_begin(const char* name, cistern_scope* scope);
/** So far, over all pools of this kind. */
CISTERN_API cistern_status cistern_get_scope_statistics(cistern_scope scope, cistern_kind kind,
                                                        cistern_scope_statistics* statistics);
/** Releases the handle too. */
CISTERN_API cistern_status cistern_scope_end(cistern_scope scope);
/** Starts the peaks of cistern_get_statistics() afresh, for every kind on the queue's device. */
CISTERN_API cistern_status cistern_reset_peaks(cistern_queue queue);
/** @} */

/** @name CUDA streams that may be destroyed at any time
 *  These are like `cudaMallocAsync` and its kin, and need no handle. `stream` is a `cudaStream_t`,
 *  which Cistern touches only during the call. They use the default pools of its card, through
 *  NVIDIA's driver. The default streams are those of the current device.
 *  @{ */
/** As cistern_allocate_at(). */
CISTERN_API cistern_status cistern_stream_allocate(void* stream, cistern_kind kind, size_t bytes,
                                                   const cistern_allocation_options* options,
                                                   const char* file, unsigned line, void** pointer);
/** It follows the work so far of this stream alone, so make that wait for any other that uses the
 * block. */
CISTERN_API cistern_status cistern_stream_deallocate(void* stream, void* pointer);
/** As cistern_copy(). */
CISTERN_API cistern_status cistern_stream_copy(void* stream, const void* from, void* to,
                                               size_t bytes);
/** As cistern_copy_async(). */
CISTERN_API cistern_status cistern_stream_copy_async(void* stream, const void* from, void* to,
                                                     size_t bytes);
/** @} */

/** @name Sleeping: see cistern::device::suspend. These act on the queue's device.
 *  @{ */
/** Moves the live blocks to the host, and frees the card. It needs virtual backing. */
CISTERN_API cistern_status cistern_suspend(cistern_queue queue);
/** Puts every block back at its address. */
CISTERN_API cistern_status cistern_resume(cistern_queue queue);
/** Says that the contents of the block that starts here need not survive a suspend. */
CISTERN_API cistern_status cistern_discard_on_suspend(const void* block);
/** @} */

/** @name Spilling: see cistern::spillable_buffer
 *  @{ */
/** A device block that may move to the host while nobody holds it. */
typedef struct cistern_spillable_s* cistern_spillable;
/** Makes an uninitialised block, which takes no memory until it is first held. */
CISTERN_API cistern_status cistern_spillable_create(cistern_queue queue, size_t bytes,
                                                    cistern_spillable* block);
/** The same, for a line of source. `file` may be null. */
CISTERN_API cistern_status cistern_spillable_create_at(const char* file, unsigned line,
                                                       cistern_queue queue, size_t bytes,
                                                       cistern_spillable* block);
/** The pointer is for work submitted to `queue` until cistern_spillable_let_go() on that queue. */
CISTERN_API cistern_status cistern_spillable_hold(cistern_queue queue, cistern_spillable block,
                                                  int writes, void** pointer);
/** Ends a hold. The block may spill once the work so far on `queue` has finished. */
CISTERN_API cistern_status cistern_spillable_let_go(cistern_queue queue, cistern_spillable block);
/** Starts bringing the block back, beside the queue's work. */
CISTERN_API cistern_status cistern_spillable_prefetch(cistern_queue queue, cistern_spillable block);
/** Refused while the block is held. */
CISTERN_API cistern_status cistern_spillable_release(cistern_spillable block);
/** Limits the host memory that spilled blocks take. The limit is written as a budget is. */
CISTERN_API cistern_status cistern_set_spill_limit(cistern_queue queue, const char* limit);
/** The sum over all pools on the queue's device. */
CISTERN_API cistern_status cistern_get_spill_statistics(cistern_queue queue,
                                                        cistern_spill_statistics* statistics);
/** @} */

/** @name Sharing between processes: see cistern::exported_block
 *  @{ */
/** The size of what names an exported block to another process. */
#define CISTERN_IPC_HANDLE_BYTES 32
typedef struct cistern_export_s* cistern_export; /**< A block that is offered to others. */
typedef struct cistern_import_s* cistern_import; /**< Another process's block. */
/** Writes `CISTERN_IPC_HANDLE_BYTES` to `handle`. */
CISTERN_API cistern_status cistern_export_create(cistern_queue queue, const void* pointer,
                                                 void* handle, cistern_export* exported);
/** Ends the offer. Processes that have imported the block keep it. */
CISTERN_API cistern_status cistern_export_release(cistern_export exported);
/** Opens the block that another process's handle names. */
CISTERN_API cistern_status cistern_import_create(cistern_queue queue, const void* handle,
                                                 size_t handle_bytes, cistern_import* imported);
/** Gives its address in this process, and its size. */
CISTERN_API cistern_status cistern_import_data(cistern_import imported, void** pointer,
                                               size_t* bytes);
/** Waits for the queue, and closes the block. */
CISTERN_API cistern_status cistern_import_release(cistern_import imported);
/** @} */

/** @name Graphs: see cistern::graph_memory
 *  @{ */
/** Owns the blocks that a queue allocates or frees while it records a graph. */
typedef struct cistern_graph_memory_s* cistern_graph_memory;
/** Call it before the recording begins. */
CISTERN_API cistern_status cistern_graph_memory_create(cistern_queue queue,
                                                       cistern_graph_memory* memory);
/** Adds a further queue that records into the graph, or that replays it. */
CISTERN_API cistern_status cistern_graph_memory_add(cistern_graph_memory memory,
                                                    cistern_queue queue);
/** Releases the handle. The blocks are reused once its graphs are gone too. */
CISTERN_API cistern_status cistern_graph_memory_release(cistern_graph_memory memory);
/** @} */

/** @cond */
/* A call that allocates notes its caller's line, for findings, traces and errors. */
static inline cistern_status cistern_allocate_from_line(const char* file, unsigned line,
                                                        cistern_queue queue, cistern_kind kind,
                                                        size_t bytes, void** pointer) {
  return cistern_allocate_at(queue, kind, bytes, NULL, file, line, pointer);
}
static inline cistern_status cistern_allocate_with_from_line(
    const char* file, unsigned line, cistern_queue queue, cistern_kind kind, size_t bytes,
    const cistern_allocation_options* options, void** pointer) {
  return cistern_allocate_at(queue, kind, bytes, options, file, line, pointer);
}
#define cistern_allocate(...) cistern_allocate_from_line(__FILE__, __LINE__, __VA_ARGS__)
#define cistern_allocate_with(...) cistern_allocate_with_from_line(__FILE__, __LINE__, __VA_ARGS__)
#define cistern_spillable_create(...) cistern_spillable_create_at(__FILE__, __LINE__, __VA_ARGS__)
/** @endcond */

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, performance-enum-size) */

#endif
