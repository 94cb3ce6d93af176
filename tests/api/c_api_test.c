/* The C interface, from plain C99. */
#include <cistern/cistern.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "programs/expect.h"

#define FAILS(call, status, words) \
  EXPECT((call) == (status) && strstr(cistern_last_error(), words) != NULL)

static void every_kind_holds_data(cistern_queue q) {
  const int values[4] = {1, 2, 3, 4};
  const int pattern = 0x0a0b0c0d;
  for (int k = CISTERN_KIND_DEVICE; k <= CISTERN_KIND_HOST; ++k) {
    const cistern_kind kind = (cistern_kind)k;
    int seen[4] = {0};
    void* p = &seen;
    cistern_statistics s;
    OK(cistern_allocate(q, kind, 0, &p));
    EXPECT(p == NULL);
    OK(cistern_allocate(q, kind, sizeof values, &p));
    OK(cistern_copy_async(q, values, p, sizeof values));
    OK(cistern_reallocate(q, &p, 1 << 22));
    OK(cistern_fill(q, (int*)p + 1, 2, &pattern, sizeof pattern));
    OK(cistern_copy(q, p, seen, sizeof seen));
    EXPECT(seen[0] == 1 && seen[1] == pattern && seen[2] == pattern && seen[3] == 4);
    OK(cistern_get_statistics(q, kind, &s));
    EXPECT(s.live_bytes == 1 << 22 && s.live_blocks == 1);
    OK(cistern_deallocate(q, p));
    OK(cistern_trim(q, kind, 0));
    OK(cistern_get_statistics(q, kind, &s));
    EXPECT(s.reserved_bytes == 0);
  }
}

static void a_block_that_moves_keeps_its_alignment(cistern_queue q) {
  const cistern_allocation_options page = {4096, CISTERN_READY_AUTOMATIC, NULL};
  void* block = NULL;
  void* neighbours[8];
  OK(cistern_allocate_with(q, CISTERN_KIND_DEVICE, 256, &page, &block));
  for (size_t i = 0; i < 8; ++i) {
    OK(cistern_allocate(q, CISTERN_KIND_DEVICE, 4352 << i, &neighbours[i]));
    OK(cistern_reallocate(q, &block, 4352 << i));
    EXPECT((size_t)block % 4096 == 0);
  }
  for (size_t i = 0; i < 8; ++i) OK(cistern_deallocate(q, neighbours[i]));
  OK(cistern_deallocate(q, block));
  FAILS(cistern_used_on(q, block), CISTERN_INVALID_POINTER, "freed");
}

static void a_file_is_written_and_read_in_parts(cistern_queue q) {
  char path[64];
  char seen[9] = {0};
  void* block = NULL;
  cistern_background running = NULL;
  EXPECT(sprintf(path, "c-api-%ld", (long)getpid()) > 0);
  OK(cistern_allocate(q, CISTERN_KIND_DEVICE, 8, &block));
  OK(cistern_write_file_in_background(q, "tern", 4, path, 4, &running));
  OK(cistern_write_file(q, " cis", 4, path, 0));
  OK(cistern_background_wait(running));
  OK(cistern_read_file(q, path, block, 7, 1));
  OK(cistern_copy(q, block, seen, 7));
  EXPECT(strcmp(seen, "cistern") == 0);
  EXPECT(remove(path) == 0);
  OK(cistern_read_file_in_background(q, path, block, 8, 0, &running));
  FAILS(cistern_background_wait(running), CISTERN_FILE_ERROR, path);
  FAILS(cistern_read_file(q, NULL, block, 8, 0), CISTERN_INVALID_ARGUMENT, "path is null");
  OK(cistern_deallocate(q, block));
}

static void* read_message(void* unused) {
  (void)unused;
  EXPECT(strcmp(cistern_last_error(), "") == 0);
  return NULL;
}

static void faults_have_distinct_codes(cistern_device device, cistern_queue q) {
  const cistern_allocation_options odd = {3, CISTERN_READY_AUTOMATIC, NULL};
  char host[64];
  void* p = NULL;
  cistern_device none = device;
  cistern_device its_device = NULL;
  size_t limit = 0;
  pthread_t other;
  FAILS(cistern_device_open("/gpu/sycl:device_id=abc", &none), CISTERN_DEVICE_NOT_FOUND, "abc");
  EXPECT(none == NULL);
  FAILS(cistern_allocate(NULL, CISTERN_KIND_HOST, 8, &p), CISTERN_INVALID_ARGUMENT,
        "queue is null");
  FAILS(cistern_allocate(q, CISTERN_KIND_HOST, 8, NULL), CISTERN_INVALID_ARGUMENT, "null");
  FAILS(cistern_allocate_with(q, CISTERN_KIND_HOST, 8, &odd, &p), CISTERN_INVALID_ARGUMENT,
        "power of two");
  FAILS(cistern_allocate(q, CISTERN_KIND_DEVICE, (size_t)1 << 46, &p), CISTERN_OUT_OF_MEMORY,
        "64 TiB");
  FAILS(cistern_device_set_default_queue(device, NULL), CISTERN_INVALID_ARGUMENT, "null");
  FAILS(cistern_device_set_budget(device, "plenty"), CISTERN_INVALID_ARGUMENT, "plenty");
  OK(cistern_queue_device(q, &its_device));
  OK(cistern_device_set_budget(its_device, "1GiB"));
  OK(cistern_device_limit(device, &limit));
  EXPECT(limit == (size_t)1 << 30);
  OK(cistern_device_set_budget(its_device, ""));
  OK(cistern_device_release(its_device));
  FAILS(cistern_copy(q, NULL, host, 8), CISTERN_INVALID_ARGUMENT, "null");
  OK(cistern_copy(q, NULL, NULL, 0));
  OK(cistern_allocate(q, CISTERN_KIND_DEVICE, 8, &p));
  FAILS(cistern_copy(q, host, p, sizeof host), CISTERN_OUT_OF_RANGE, "past the end");
  FAILS(cistern_fill(q, p, SIZE_MAX / 2, host, 4), CISTERN_OUT_OF_RANGE, "overflows");
  OK(cistern_deallocate(q, p));
  FAILS(cistern_deallocate(q, p), CISTERN_INVALID_POINTER, "free");
  EXPECT(pthread_create(&other, NULL, read_message, NULL) == 0 && pthread_join(other, NULL) == 0);
  EXPECT(strcmp(cistern_status_name(CISTERN_OUT_OF_MEMORY), "CISTERN_OUT_OF_MEMORY") == 0);
}

/* By now the thread's C++ objects are destroyed. */
static void fail_at_exit(void) {
  if (strncmp(cistern_last_error(), "cannot free", 11) != 0 ||
      cistern_synchronize(NULL) != CISTERN_INVALID_ARGUMENT ||
      strcmp(cistern_last_error(), "the queue is null") != 0)
    _Exit(1);
}

int main(void) {
  cistern_device device = NULL;
  cistern_queue made = NULL;
  cistern_queue adopted = NULL;
  void* native = NULL;
  OK(cistern_device_open("auto", &device));
  OK(cistern_queue_create(device, &made));
  if (cistern_queue_native(made, &native) == CISTERN_UNSUPPORTED) { /* on NVIDIA's driver */
    OK(cistern_queue_adopt_stream(device, NULL, &adopted));
  } else {
    OK(cistern_queue_adopt(native, &adopted));
  }
  OK(cistern_queue_release(made));

  every_kind_holds_data(adopted);
  a_block_that_moves_keeps_its_alignment(adopted);
  a_file_is_written_and_read_in_parts(adopted);
  faults_have_distinct_codes(device, adopted);

  EXPECT(atexit(fail_at_exit) == 0);
  OK(cistern_synchronize(adopted));
  OK(cistern_queue_release(adopted));
  OK(cistern_device_release(device));
  return 0;
}
