/* Uses every public C name of release 1.0. Never edit this file. */
#include <cistern/cistern.h>

#include "../../programs/expect.h"

#define OK(call) EXPECT((call) == CISTERN_SUCCESS)

int main(void) {
  const cistern_status statuses[] = {
      CISTERN_SUCCESS,          CISTERN_INVALID_ARGUMENT, CISTERN_OUT_OF_RANGE,
      CISTERN_OUT_OF_MEMORY,    CISTERN_INVALID_POINTER,  CISTERN_DEVICE_NOT_FOUND,
      CISTERN_CONTEXT_MISMATCH, CISTERN_UNSUPPORTED,      CISTERN_SYCL_ERROR,
      CISTERN_ASYNC_ERROR,      CISTERN_INTERNAL_ERROR};
  const cistern_kind kinds[] = {CISTERN_KIND_DEVICE, CISTERN_KIND_PINNED, CISTERN_KIND_SHARED,
                                CISTERN_KIND_HOST};
  const cistern_readiness readiness[] = {CISTERN_READY_AUTOMATIC, CISTERN_READY_QUEUE_ORDER,
                                         CISTERN_READY_IDLE};
  for (int i = 0; i < 11; ++i)
    EXPECT((int)statuses[i] == i && (int)kinds[i % 4] == i % 4 && (int)readiness[i % 3] == i % 3);
  EXPECT(*cistern_status_name(CISTERN_SUCCESS) == 'C' && *cistern_last_error() == '\0' &&
         sizeof(cistern_statistics) == 128);

  cistern_device device = NULL;
  cistern_queue q = NULL;
  cistern_queue adopted = NULL;
  cistern_queue usual = NULL;
  const char* name = NULL;
  void* p = NULL;
  OK(cistern_device_open("auto", &device));
  OK(cistern_device_name(device, &name));
  OK(cistern_device_set_budget(device, "50%"));
  OK(cistern_queue_create(device, &q));
  OK(cistern_queue_native(q, &p));
  OK(cistern_queue_adopt(p, &adopted));
  OK(cistern_device_default_queue(device, &usual));
  OK(cistern_device_set_default_queue(device, p));
  OK(cistern_wait_for(usual, q));

  const cistern_allocation_options options = {
      .alignment = 512, .ready = CISTERN_READY_IDLE, .label = "p"};
  int value = 7;
  void* other = NULL;
  OK(cistern_allocate(q, CISTERN_KIND_DEVICE, 4, &p));
  OK(cistern_allocate_with(q, CISTERN_KIND_PINNED, 4, &options, &other));
  OK(cistern_reallocate(q, &p, 8));
  OK(cistern_used_on(usual, p));
  OK(cistern_fill(q, p, 2, &value, sizeof value));
  OK(cistern_copy_async(q, p, other, 4));
  OK(cistern_synchronize(q));
  value = 0;
  OK(cistern_copy(q, other, &value, 4));
  cistern_statistics s;
  OK(cistern_get_statistics(q, CISTERN_KIND_DEVICE, &s));
  EXPECT(value == 7 && s.live_bytes == 8 && s.live_blocks == 1 && s.peak_live_bytes >= 8 &&
         s.allocations >= 1);
  EXPECT(s.pending_bytes + s.largest_free_bytes <= s.reserved_bytes &&
         s.reserved_bytes <= s.peak_reserved_bytes);
  EXPECT(s.driver_allocations > s.driver_frees && s.queue_calls < 100);
  OK(cistern_deallocate(q, p));
  OK(cistern_deallocate(q, other));
  OK(cistern_trim(q, CISTERN_KIND_DEVICE, 0));

  cistern_block owned = NULL;
  cistern_block wrapped = NULL;
  cistern_kind kind = CISTERN_KIND_DEVICE;
  size_t bytes = 0;
  OK(cistern_block_allocate(q, CISTERN_KIND_SHARED, 4, &owned));
  OK(cistern_block_resize(q, owned, 8));
  OK(cistern_block_wrap(&value, CISTERN_KIND_HOST, 4, &wrapped));
  OK(cistern_block_data(wrapped, &p));
  OK(cistern_block_size(owned, &bytes));
  OK(cistern_block_kind(owned, &kind));
  EXPECT(p == &value && bytes == 8 && kind == CISTERN_KIND_SHARED);
  OK(cistern_block_release(q, owned));
  OK(cistern_block_release(q, wrapped));
  OK(cistern_queue_release(usual));
  OK(cistern_queue_release(adopted));
  OK(cistern_queue_release(q));
  OK(cistern_device_release(device));
  return 0;
}
