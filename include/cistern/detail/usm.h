/** @file
 *  What <cistern/usm.hpp> needs of the library beyond <cistern/cistern.h>. Not for direct use.
 *
 *  Finding a context's queue group takes several locks, and making a handle to it takes an
 *  allocation. So each thread remembers the groups that it used last, by the hashes of the SYCL
 *  objects that led to them. */
#ifndef CISTERN_DETAIL_USM_H
#define CISTERN_DETAIL_USM_H

#include <cistern/cistern.h>

/* NOLINTBEGIN(modernize-*): this is C */
#ifdef __cplusplus
extern "C" {
#endif

/** The hashes of a call's queue, or of its context and device. Those that it lacks are 0. */
typedef struct cistern_usm_key {
  size_t queue;
  size_t context;
  size_t device;
} cistern_usm_key;

/** A queue group, lent to the calling thread for one allocation or free. */
typedef struct cistern_usm_group_s* cistern_usm_group;

/** Null unless this thread remembers the key. */
CISTERN_API cistern_usm_group cistern_usm_recall(const cistern_usm_key* key);
/** Gives the group of the queue's context and device. If the key names a queue, that joins it. */
CISTERN_API cistern_status cistern_usm_remember(const cistern_usm_key* key, cistern_queue queue,
                                                cistern_usm_group* group);

CISTERN_API cistern_status cistern_usm_allocate(cistern_usm_group group, cistern_kind kind,
                                                size_t bytes, size_t alignment, const char* file,
                                                unsigned line, void** pointer);
/** Takes plain USM of the context too. */
CISTERN_API cistern_status cistern_usm_free(cistern_usm_group group, void* pointer);

/** Whether this is the child of a process that had opened a device. */
CISTERN_API int cistern_usm_is_forked(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
