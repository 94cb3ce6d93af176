/* Two scopes that overlap, around a copy. */
#include <cistern/cistern.h>

#include "programs/expect.h"

int main(void) {
  const char values[24] = "";
  cistern_device device = NULL;
  cistern_queue q = NULL;
  cistern_scope setup = NULL;
  cistern_scope solve = NULL;
  cistern_scope_statistics s;
  void* block = NULL;

  EXPECT(cistern_scope_begin(NULL, &setup) == CISTERN_INVALID_ARGUMENT && setup == NULL);
  OK(cistern_scope_begin("setup", &setup));
  OK(cistern_device_open("auto", &device));
  OK(cistern_queue_create(device, &q));
  OK(cistern_allocate(q, CISTERN_KIND_DEVICE, sizeof values, &block));
  OK(cistern_scope_begin("solve", &solve));
  OK(cistern_scope_end(setup));
  OK(cistern_copy(q, values, block, sizeof values));
  OK(cistern_deallocate(q, block));
  OK(cistern_get_scope_statistics(solve, CISTERN_KIND_DEVICE, &s));
  EXPECT(s.peak_live_bytes == 24 && s.allocations == 0 && s.bytes_copied == 24);
  OK(cistern_scope_end(solve));
  OK(cistern_queue_release(q));
  OK(cistern_device_release(device));
  return 0;
}
