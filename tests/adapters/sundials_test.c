/* The SUNDIALS helper, against the real package. */
#define _POSIX_C_SOURCE 200809L
#include <cistern/sundials.h>
#include <nvector/nvector_serial.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#if CISTERN_SUNDIALS_FROM(7, 3)
#include <sunadjointcheckpointscheme/sunadjointcheckpointscheme_fixed.h>
#endif

#include "programs/expect.h"

#if CISTERN_SUNDIALS_FROM(7, 0)
#define WRAP(helper, pointer) SUNMemoryHelper_Wrap(helper, pointer, SUNMEMTYPE_HOST)
#define NO_COMMUNICATOR SUN_COMM_NULL
#else
#define WRAP(helper, pointer) SUNMemoryHelper_Wrap(pointer, SUNMEMTYPE_HOST)
#define NO_COMMUNICATOR NULL
#endif

/* Through every type in turn, asynchronously; the last, host-to-host copy must wait for them all.
 */
static void data_passes_through_every_type(SUNMemoryHelper helper, void* queue) {
  enum { bytes = 1 << 20, stops = 5 };
  static char sent[bytes];
  static char received[bytes];
  const SUNMemoryType types[stops] = {SUNMEMTYPE_DEVICE, SUNMEMTYPE_UVM, SUNMEMTYPE_PINNED,
                                      SUNMEMTYPE_DEVICE, SUNMEMTYPE_HOST};
  SUNMemory chain[stops + 2] = {WRAP(helper, sent)};
  memset(sent, sent[0] + 1, bytes);
  for (int i = 0; i < stops; ++i) {
    EXPECT(SUNMemoryHelper_Alloc(helper, &chain[i + 1], bytes, types[i], queue) == 0);
    EXPECT(SUNMemoryHelper_CopyAsync(helper, chain[i + 1], chain[i], bytes, queue) == 0);
  }
  chain[stops + 1] = WRAP(helper, received);
  EXPECT(SUNMemoryHelper_Copy(helper, chain[stops + 1], chain[stops], bytes, queue) == 0);
  EXPECT(memcmp(sent, received, bytes) == 0);
  for (int i = 0; i < stops + 2; ++i) EXPECT(SUNMemoryHelper_Dealloc(helper, chain[i], queue) == 0);
}

static void failures_differ_and_size_zero_is_none(SUNMemoryHelper helper) {
  SUNMemory empty = NULL;
  SUNMemory huge = NULL;
  EXPECT(SUNMemoryHelper_Alloc(helper, &empty, 0, SUNMEMTYPE_DEVICE, NULL) == 0 && empty != NULL);
  const int too_large =
      SUNMemoryHelper_Alloc(helper, &huge, (size_t)1 << 46, SUNMEMTYPE_DEVICE, NULL);
  const int from_null = SUNMemoryHelper_Copy(helper, empty, empty, 8, NULL);
  EXPECT(too_large != 0 && from_null != 0 && too_large != from_null && huge == NULL);
  EXPECT(SUNMemoryHelper_Dealloc(helper, empty, NULL) == 0);
}

static int has_allocation_at(const char* trace, int line) {
  char place[64];
  char row[512];
  int found = 0;
  FILE* rows = fopen(trace, "r");
  if (rows == NULL) return 0;
  snprintf(place, sizeof place, "sundials_test.c:%d\"", line);
  while (!found && fgets(row, sizeof row, rows) != NULL)
    found = strstr(row, ",allocate,") != NULL && strstr(row, place) != NULL;
  fclose(rows);
  return found;
}

/* C can record only a whole run, so this one has a process of its own. */
static void a_block_has_the_line_that_made_its_helper(SUNContext context) {
  char trace[] = "sundials-trace-XXXXXX";
  int status = 0;
  EXPECT(close(mkstemp(trace)) == 0);
  const int line = __LINE__ + 4;
  if (fork() == 0) {
    SUNMemory block = NULL;
    setenv("CISTERN_RECORD", trace, 1);
    SUNMemoryHelper clone = SUNMemoryHelper_Clone(SUNMemoryHelper_CisternSycl(context));
    EXPECT(SUNMemoryHelper_Alloc(clone, &block, 4096, SUNMEMTYPE_DEVICE, NULL) == 0);
    exit(SUNMemoryHelper_Dealloc(clone, block, NULL));
  }
  EXPECT(wait(&status) != -1 && status == 0);
  const int found = has_allocation_at(trace, line);
  EXPECT(remove(trace) == 0 && found);
}

#if CISTERN_SUNDIALS_FROM(7, 3)
static void checkpoints_are_stored_and_loaded(SUNMemoryHelper helper, SUNContext context) {
  SUNAdjointCheckpointScheme store = NULL;
  N_Vector state = N_VNew_Serial(10, context);
  sunrealtype t = 0;
  EXPECT(SUNAdjointCheckpointScheme_Create_Fixed(SUNDATAIOMODE_INMEM, helper, 1, 8, SUNTRUE,
                                                 context, &store) == 0);
  for (int step = 0; step < 3; ++step) {
    N_VConst(10 + step, state);
    EXPECT(SUNAdjointCheckpointScheme_InsertVector(store, step, 0, 0.5 * step, state) == 0);
  }
  EXPECT(SUNAdjointCheckpointScheme_LoadVector(store, 1, 0, SUNFALSE, &state, &t) == 0);
  EXPECT(t == 0.5 && N_VMin(state) == 11 && N_VMaxNorm(state) == 11);
  EXPECT(SUNAdjointCheckpointScheme_Destroy(&store) == 0);
  N_VDestroy(state);
}
#endif

static int on_cuda(SUNContext context) {
  void* per_thread_stream = (void*)2;
  SUNMemoryHelper original = SUNMemoryHelper_CisternCuda(0, context);
  EXPECT(original != NULL && SUNMemoryHelper_ImplementsRequiredOps(original));
  data_passes_through_every_type(original, NULL);
  SUNMemoryHelper clone = SUNMemoryHelper_Clone(original);
  EXPECT(SUNMemoryHelper_Destroy(original) == 0);
  data_passes_through_every_type(clone, (void*)&per_thread_stream);
  failures_differ_and_size_zero_is_none(clone);
  EXPECT(SUNMemoryHelper_Destroy(clone) == 0);
  return SUNContext_Free(&context);
}

/* With an argument, it tests the helper for CUDA. */
int main(int argc, char** argv) {
  SUNContext context = NULL;
  cistern_device device = NULL;
  cistern_queue other = NULL;
  void* sycl_queue = NULL;
  EXPECT(SUNContext_Create(NO_COMMUNICATOR, &context) == 0);
  if (argc > 1 && strcmp(argv[1], "cuda") == 0) return on_cuda(context);
  a_block_has_the_line_that_made_its_helper(context); /* before this process opens a device */
  EXPECT(!cistern_device_open("sycl", &device) && !cistern_queue_create(device, &other) &&
         !cistern_queue_native(other, &sycl_queue));

  SUNMemoryHelper original = SUNMemoryHelper_Cistern(NULL, context);
  EXPECT(original != NULL && SUNMemoryHelper_ImplementsRequiredOps(original));
  data_passes_through_every_type(original, NULL);
  SUNMemoryHelper clone = SUNMemoryHelper_Clone(original);
  EXPECT(SUNMemoryHelper_Destroy(original) == 0);
  data_passes_through_every_type(clone, sycl_queue);
  failures_differ_and_size_zero_is_none(clone);
#if CISTERN_SUNDIALS_FROM(7, 3)
  checkpoints_are_stored_and_loaded(clone, context);
#endif
#if CISTERN_SUNDIALS_FROM(6, 5)
  unsigned long allocations = 0;
  unsigned long deallocations = 0;
  size_t bytes = 1;
  size_t peak = 0;
  EXPECT(SUNMemoryHelper_GetAllocStats(clone, SUNMEMTYPE_DEVICE, &allocations, &deallocations,
                                       &bytes, &peak) == 0);
  EXPECT(allocations == 5 && deallocations == 5 && bytes == 0 && peak == 2 << 20);

  SUNMemoryHelper drop_in = SUNMemoryHelper_CisternSycl(context);
  data_passes_through_every_type(drop_in, sycl_queue);
  SUNMemoryHelper apart = SUNMemoryHelper_Clone(drop_in);
  EXPECT(!SUNMemoryHelper_GetAllocStats(apart, SUNMEMTYPE_DEVICE, &allocations, &deallocations,
                                        &bytes, &peak) &&
         allocations == 0);
  EXPECT(!SUNMemoryHelper_Destroy(drop_in) && !SUNMemoryHelper_Destroy(apart));
#endif
  for (int kind = CISTERN_KIND_DEVICE; kind <= CISTERN_KIND_HOST; ++kind) {
    cistern_statistics s;
    EXPECT(!cistern_get_statistics(other, (cistern_kind)kind, &s) && s.allocations > 0 &&
           s.live_blocks == 0);
  }
  EXPECT(!SUNMemoryHelper_Destroy(clone) && !cistern_queue_release(other) &&
         !cistern_device_release(device));
  SUNContext_Free(&context);
  printf("SUNDIALS %s\n", SUNDIALS_VERSION);
  return 0;
}
