/* Allocation and copies through the SUNDIALS helper, each beside the same through the C interface.
 * It needs a SYCL device. */
#include <cistern/sundials.h>
#include <stdio.h>
#include <time.h>

static void require(int status) {
  if (status == 0) return;
  (void)fprintf(stderr, "%s\n", cistern_last_error());
  exit(1);
}

/* Sets `result` to the nanoseconds that a statement takes, in the best of five rounds. */
#define TIME(result, calls, statement)                                                      \
  for (int round = 0; round < 5; ++round) {                                                 \
    struct timespec t[2];                                                                   \
    clock_gettime(CLOCK_MONOTONIC, &t[0]);                                                  \
    for (int call = 0; call < (calls); ++call) {                                            \
      statement;                                                                            \
    }                                                                                       \
    clock_gettime(CLOCK_MONOTONIC, &t[1]);                                                  \
    const long ns = (t[1].tv_sec - t[0].tv_sec) * 1000000000 + t[1].tv_nsec - t[0].tv_nsec; \
    if (round == 0 || (double)ns / (calls) < (result)) (result) = (double)ns / (calls);     \
  }

static void compare(SUNMemoryHelper helper, cistern_queue q, void* named, size_t bytes) {
  const char* const how = named != NULL ? "naming the queue" : "on its own queue";
  SUNMemory from = NULL;
  SUNMemory to = NULL;
  void* block = NULL;
  double raw = 0;
  double ours = 0;
  TIME(raw, 20000,
       require(cistern_allocate(q, CISTERN_KIND_DEVICE, bytes, &block) ||
               cistern_deallocate(q, block)))
  TIME(ours, 20000,
       require(SUNMemoryHelper_Alloc(helper, &to, bytes, SUNMEMTYPE_DEVICE, named) ||
               SUNMemoryHelper_Dealloc(helper, to, named)))
  printf("allocating and freeing %zu bytes, %s: %.0f ns, %.2f times C\n", bytes, how, ours,
         ours / raw);

  require(SUNMemoryHelper_Alloc(helper, &from, bytes, SUNMEMTYPE_DEVICE, named) ||
          SUNMemoryHelper_Alloc(helper, &to, bytes, SUNMEMTYPE_DEVICE, named));
  TIME(raw, 10, require(cistern_copy(q, from->ptr, to->ptr, bytes)))
  TIME(ours, 10, require(SUNMemoryHelper_Copy(helper, to, from, bytes, named)))
  printf("copying them: %.0f ns, %.2f times C\n", ours, ours / raw);
  require(SUNMemoryHelper_Dealloc(helper, from, named) ||
          SUNMemoryHelper_Dealloc(helper, to, named));
}

int main(void) {
  cistern_device device = NULL;
  cistern_queue q = NULL;
  void* sycl_queue = NULL;
  SUNContext context = NULL;
  require(cistern_device_open("sycl", &device) || cistern_queue_create(device, &q) ||
          cistern_queue_native(q, &sycl_queue) || SUNContext_Create(0, &context));
  SUNMemoryHelper helper = SUNMemoryHelper_Cistern(sycl_queue, context);
  require(helper == NULL);
  for (size_t bytes = 1024; bytes <= (size_t)64 << 20; bytes <<= 16) {
    compare(helper, q, sycl_queue, bytes);
    compare(helper, q, NULL, bytes);
  }
  return 0;
}
