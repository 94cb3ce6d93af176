/** @file
 *  A SUNMemoryHelper over Cistern, for SUNDIALS 6.4 to 7.9. It is C99.
 *
 *  The helper's table of operations differs between SUNDIALS versions, so this is all in the
 * header, and is compiled against yours. A `void* queue` is a `sycl::queue*` or, for the CUDA
 * helper, a `cudaStream_t*`. Null means the helper's own. After a failure, cistern_last_error() has
 * the cause. */
#ifndef CISTERN_SUNDIALS_H
#define CISTERN_SUNDIALS_H

/* NOLINTBEGIN(modernize-*, cppcoreguidelines-*): this is C */
#include <cistern/cistern.h>
#include <stdlib.h>
#include <string.h>
#include <sundials/sundials_config.h>
#include <sundials/sundials_memory.h>

/** @cond */
#define CISTERN_SUNDIALS_FROM(major, minor) \
  (SUNDIALS_VERSION_MAJOR * 100 + SUNDIALS_VERSION_MINOR >= (major) * 100 + (minor))

#if !CISTERN_SUNDIALS_FROM(6, 4) || CISTERN_SUNDIALS_FROM(8, 0)
#error "<cistern/sundials.h> supports SUNDIALS 6.4 to 7.9"
#endif

#if CISTERN_SUNDIALS_FROM(7, 0)
#include <sundials/sundials_errors.h>
#endif

typedef struct cistern_sun_counts {
  unsigned long allocations;
  unsigned long deallocations;
  size_t bytes;
  size_t peak_bytes;
} cistern_sun_counts;

/* Vectors clone their helper freely, so the clones share this. */
typedef struct cistern_sun_content {
  cistern_queue queue; /* null in a helper for CUDA, which has this stream instead */
  void* stream;
  const char* file; /* of the line that made the helper, to which its blocks are put down */
  unsigned line;
  unsigned long helpers;
  cistern_sun_counts counts[4]; /* by SUNMemoryType */
} cistern_sun_content;

/* Before 7.0 SUNDIALS has no codes of its own, so the helper returns Cistern's, negated. */
static inline int cistern_sun_code(cistern_status status) {
#if CISTERN_SUNDIALS_FROM(7, 0)
  switch (status) {
    case CISTERN_SUCCESS: return SUN_SUCCESS;
    case CISTERN_INVALID_ARGUMENT: return SUN_ERR_ARG_CORRUPT;
    case CISTERN_OUT_OF_RANGE: return SUN_ERR_ARG_OUTOFRANGE;
    case CISTERN_OUT_OF_MEMORY: return SUN_ERR_MALLOC_FAIL;
    case CISTERN_INVALID_POINTER: return SUN_ERR_MEM_FAIL;
    case CISTERN_CONTEXT_MISMATCH: return SUN_ERR_ARG_INCOMPATIBLE;
    case CISTERN_UNSUPPORTED: return SUN_ERR_NOT_IMPLEMENTED;
    default: return SUN_ERR_EXT_FAIL;
  }
#else
  return -(int)status;
#endif
}

static inline cistern_kind cistern_sun_kind(SUNMemoryType type) {
  if (type == SUNMEMTYPE_HOST) return CISTERN_KIND_HOST;
  if (type == SUNMEMTYPE_PINNED) return CISTERN_KIND_PINNED;
  return type == SUNMEMTYPE_DEVICE ? CISTERN_KIND_DEVICE : CISTERN_KIND_SHARED;
}

static inline cistern_sun_content* cistern_sun_content_of(SUNMemoryHelper helper) {
  return (cistern_sun_content*)helper->content;
}

/* Where a call runs: on a handle or, if that is null, on a CUDA stream. */
typedef struct cistern_sun_order {
  cistern_queue handle;
  void* stream;
} cistern_sun_order;

/* Reads a call's queue argument. Pass the result to cistern_sun_end(), which returns the call's
 * code. */
static inline cistern_status cistern_sun_begin(SUNMemoryHelper helper, void* queue,
                                               cistern_sun_order* on) {
  const cistern_sun_content* content = cistern_sun_content_of(helper);
#if CISTERN_SUNDIALS_FROM(7, 3)
  if (queue == NULL) queue = helper->queue;
#endif
  on->handle = content->queue;
  on->stream = content->stream;
  if (queue != NULL && content->queue != NULL)
    return cistern_queue_is(on->handle, queue) ? CISTERN_SUCCESS
                                               : cistern_queue_adopt(queue, &on->handle);
  if (queue != NULL) memcpy((void*)&on->stream, queue, sizeof on->stream);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (on->stream == NULL) on->stream = (void*)2; /* cudaStreamPerThread */
#endif
  return CISTERN_SUCCESS;
}

static inline int cistern_sun_end(SUNMemoryHelper helper, cistern_sun_order on,
                                  cistern_status status) {
  if (on.handle != NULL && on.handle != cistern_sun_content_of(helper)->queue)
    cistern_queue_release(on.handle);
  return cistern_sun_code(status);
}

static inline void cistern_sun_count_allocation(cistern_sun_counts* counts, size_t bytes) {
  const size_t now = __atomic_add_fetch(&counts->bytes, bytes, __ATOMIC_RELAXED);
  size_t peak = __atomic_load_n(&counts->peak_bytes, __ATOMIC_RELAXED);
  while (now > peak && !__atomic_compare_exchange_n(&counts->peak_bytes, &peak, now, 1,
                                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
  }
  __atomic_add_fetch(&counts->allocations, 1, __ATOMIC_RELAXED);
}

static inline int cistern_sun_alloc(SUNMemoryHelper helper, SUNMemory* result, size_t bytes,
                                    SUNMemoryType type, void* queue) {
  const cistern_sun_content* content = cistern_sun_content_of(helper);
  /* A caller that names no queue may use the memory on any. SUNDIALS's CUDA vectors name one
   * stream, and may be given others afterwards. */
  const cistern_allocation_options options = {
      0, queue != NULL && content->queue != NULL ? CISTERN_READY_AUTOMATIC : CISTERN_READY_IDLE,
      "SUNDIALS"};
  const cistern_kind kind = cistern_sun_kind(type);
  cistern_sun_order on = {NULL, NULL};
  if (result == NULL || (unsigned)type > SUNMEMTYPE_UVM)
    return cistern_sun_code(CISTERN_INVALID_ARGUMENT);
  *result = NULL;

  SUNMemory memory = (SUNMemory)malloc(sizeof *memory); /* every field is set below */
  if (memory == NULL) return cistern_sun_code(CISTERN_OUT_OF_MEMORY);
  cistern_status status = cistern_sun_begin(helper, queue, &on);
  if (status == CISTERN_SUCCESS)
    status = on.handle != NULL
                 ? cistern_allocate_at(on.handle, kind, bytes, &options, content->file,
                                       content->line, &memory->ptr)
                 : cistern_stream_allocate(on.stream, kind, bytes, &options, content->file,
                                           content->line, &memory->ptr);
  if (status != CISTERN_SUCCESS) {
    free(memory);
    return cistern_sun_end(helper, on, status);
  }
  memory->type = type;
  memory->own = SUNTRUE;
#if CISTERN_SUNDIALS_FROM(6, 5)
  memory->bytes = bytes;
  cistern_sun_count_allocation(&cistern_sun_content_of(helper)->counts[type], bytes);
#endif
#if CISTERN_SUNDIALS_FROM(7, 3)
  memory->stride = 1;
#endif
  *result = memory;
  return cistern_sun_end(helper, on, status);
}

static inline int cistern_sun_dealloc(SUNMemoryHelper helper, SUNMemory memory, void* queue) {
  cistern_sun_order on = {NULL, NULL};
  cistern_status status = CISTERN_SUCCESS;
  if (memory != NULL && memory->own) {
    status = cistern_sun_begin(helper, queue, &on);
    if (status == CISTERN_SUCCESS)
      status = on.handle != NULL ? cistern_deallocate(on.handle, memory->ptr)
                                 : cistern_stream_deallocate(on.stream, memory->ptr);
    if (status != CISTERN_SUCCESS) return cistern_sun_end(helper, on, status);
#if CISTERN_SUNDIALS_FROM(6, 5)
    cistern_sun_counts* counts = &cistern_sun_content_of(helper)->counts[memory->type];
    __atomic_add_fetch(&counts->deallocations, 1, __ATOMIC_RELAXED);
    __atomic_sub_fetch(&counts->bytes, memory->bytes, __ATOMIC_RELAXED);
#endif
  }
  free(memory);
  return cistern_sun_end(helper, on, status);
}

static inline int cistern_sun_copy_with(int waits, SUNMemoryHelper helper, SUNMemory to,
                                        SUNMemory from, size_t bytes, void* queue) {
  cistern_sun_order on = {NULL, NULL};
  cistern_status status = cistern_sun_begin(helper, queue, &on);
  const void* source = from != NULL ? from->ptr : NULL;
  void* target = to != NULL ? to->ptr : NULL;
  if (status == CISTERN_SUCCESS)
    status = on.handle != NULL
                 ? (waits ? cistern_copy : cistern_copy_async)(on.handle, source, target, bytes)
                 : (waits ? cistern_stream_copy : cistern_stream_copy_async)(on.stream, source,
                                                                             target, bytes);
  return cistern_sun_end(helper, on, status);
}

static inline int cistern_sun_copy(SUNMemoryHelper helper, SUNMemory to, SUNMemory from,
                                   size_t bytes, void* queue) {
  return cistern_sun_copy_with(1, helper, to, from, bytes, queue);
}

static inline int cistern_sun_copy_async(SUNMemoryHelper helper, SUNMemory to, SUNMemory from,
                                         size_t bytes, void* queue) {
  return cistern_sun_copy_with(0, helper, to, from, bytes, queue);
}

#if CISTERN_SUNDIALS_FROM(6, 5)
static inline int cistern_sun_get_stats(SUNMemoryHelper helper, SUNMemoryType type,
                                        unsigned long* allocations, unsigned long* deallocations,
                                        size_t* bytes, size_t* peak_bytes) {
  if ((unsigned)type > SUNMEMTYPE_UVM || !allocations || !deallocations || !bytes || !peak_bytes) {
    return cistern_sun_code(CISTERN_INVALID_ARGUMENT);
  }
  cistern_sun_counts* counts = &cistern_sun_content_of(helper)->counts[type];
  *allocations = __atomic_load_n(&counts->allocations, __ATOMIC_RELAXED);
  *deallocations = __atomic_load_n(&counts->deallocations, __ATOMIC_RELAXED);
  *bytes = __atomic_load_n(&counts->bytes, __ATOMIC_RELAXED);
  *peak_bytes = __atomic_load_n(&counts->peak_bytes, __ATOMIC_RELAXED);
  return 0;
}
#endif

#if CISTERN_SUNDIALS_FROM(7, 3)
static inline int cistern_sun_alloc_strided(SUNMemoryHelper helper, SUNMemory* result, size_t bytes,
                                            size_t stride, SUNMemoryType type, void* queue) {
  const int code = cistern_sun_alloc(helper, result, bytes, type, queue);
  if (code == 0) (*result)->stride = stride;
  return code;
}
#endif

static inline SUNMemoryHelper cistern_sun_clone(SUNMemoryHelper helper) {
  SUNMemoryHelper clone = SUNMemoryHelper_NewEmpty(helper->sunctx);
  if (clone == NULL) return NULL;
  SUNMemoryHelper_CopyOps(helper, clone);
  clone->content = helper->content;
#if CISTERN_SUNDIALS_FROM(7, 3)
  clone->queue = helper->queue;
#endif
  __atomic_add_fetch(&cistern_sun_content_of(helper)->helpers, 1, __ATOMIC_RELAXED);
  return clone;
}

static inline int cistern_sun_destroy(SUNMemoryHelper helper) {
  cistern_sun_content* content = cistern_sun_content_of(helper);
  if (__atomic_sub_fetch(&content->helpers, 1, __ATOMIC_ACQ_REL) == 0) {
    if (content->queue != NULL) cistern_queue_release(content->queue);
    free(content);
  }
  free(helper->ops);
  free(helper);
  return 0;
}

/* It takes over `queue`, which is null for CUDA. */
static inline SUNMemoryHelper cistern_sun_make_on(cistern_queue queue, void* stream,
                                                  SUNContext context, const char* file,
                                                  unsigned line) {
  cistern_sun_content* content =
      context != NULL ? (cistern_sun_content*)calloc(1, sizeof *content) : NULL;
  SUNMemoryHelper helper = content != NULL ? SUNMemoryHelper_NewEmpty(context) : NULL;
  if (helper == NULL) {
    if (queue != NULL) cistern_queue_release(queue);
    free(content);
    return NULL;
  }
  content->stream = stream;
  content->queue = queue;
  content->file = file;
  content->line = line;
  content->helpers = 1;
  helper->content = content;
  helper->ops->alloc = cistern_sun_alloc;
  helper->ops->dealloc = cistern_sun_dealloc;
  helper->ops->copy = cistern_sun_copy;
  helper->ops->copyasync = cistern_sun_copy_async;
  helper->ops->clone = cistern_sun_clone;
  helper->ops->destroy = cistern_sun_destroy;
#if CISTERN_SUNDIALS_FROM(6, 5)
  helper->ops->getallocstats = cistern_sun_get_stats;
#endif
#if CISTERN_SUNDIALS_FROM(7, 3)
  helper->ops->allocstrided = cistern_sun_alloc_strided;
#endif
  return helper;
}

static inline SUNMemoryHelper cistern_sun_make(void* sycl_queue, SUNContext context,
                                               const char* file, unsigned line) {
  cistern_queue queue = NULL;
  cistern_device device = NULL;
  if (sycl_queue != NULL) {
    cistern_queue_adopt(sycl_queue, &queue);
  } else if (cistern_device_open("sycl", &device) == CISTERN_SUCCESS) {
    cistern_device_default_queue(device, &queue);
    cistern_device_release(device);
  }
  return queue != NULL ? cistern_sun_make_on(queue, NULL, context, file, line) : NULL;
}

static inline SUNMemoryHelper cistern_sun_clone_apart(SUNMemoryHelper helper) {
  const cistern_sun_content* content = cistern_sun_content_of(helper);
  void* sycl_queue = NULL;
  if (content->queue != NULL && cistern_queue_native(content->queue, &sycl_queue)) return NULL;
  SUNMemoryHelper clone =
      sycl_queue != NULL
          ? cistern_sun_make(sycl_queue, helper->sunctx, content->file, content->line)
          : cistern_sun_make_on(NULL, content->stream, helper->sunctx, content->file,
                                content->line);
  if (clone == NULL) return NULL;
  clone->ops->clone = cistern_sun_clone_apart;
#if CISTERN_SUNDIALS_FROM(7, 3)
  clone->queue = helper->queue;
#endif
  return clone;
}

static inline SUNMemoryHelper cistern_sun_apart(SUNMemoryHelper helper) {
  if (helper != NULL) helper->ops->clone = cistern_sun_clone_apart;
  return helper;
}
/** @endcond */

/** Makes a `SUNMemoryHelper` whose own queue is `sycl_queue`, a `sycl::queue*` that need not
 *  outlive it. Null stands for the default queue of the device "auto". Gives null on failure. It is
 *  a macro so that the helper's blocks can be put down to this line. */
#define SUNMemoryHelper_Cistern(sycl_queue, context) \
  cistern_sun_make(sycl_queue, context, __FILE__, __LINE__)

/** In place of `SUNMemoryHelper_Sycl`, and like it in every way: each clone has statistics of its
 *  own, where those of SUNMemoryHelper_Cistern() share theirs. */
#define SUNMemoryHelper_CisternSycl(context) \
  cistern_sun_apart(SUNMemoryHelper_Cistern(NULL, context))

/** In place of `SUNMemoryHelper_Cuda`. It needs NVIDIA's driver, and no SYCL. `stream` is the
 *  `cudaStream_t` of the calls that name none, and may be 0. Each clone has statistics of its own.
 */
#define SUNMemoryHelper_CisternCuda(stream, context) \
  cistern_sun_apart(cistern_sun_make_on(NULL, (void*)(stream), context, __FILE__, __LINE__))
/* NOLINTEND(modernize-*, cppcoreguidelines-*) */

#endif
