// An AdaptiveCpp program whose kernels go straight to the device. It uses only the C interface, so
// nothing tells Cistern of that.
#define ACPP_ALLOW_INSTANT_SUBMISSION 1
#include <cistern/cistern.h>
#include <sycl/sycl.hpp>

#include "programs/expect.h"

int main() {
  sycl::queue own{sycl::property::queue::in_order{}};
  cistern_queue q = nullptr;
  void* block = nullptr;
  EXPECT(cistern_queue_adopt(&own, &q) == CISTERN_SUCCESS);
  EXPECT(cistern_allocate(q, CISTERN_KIND_DEVICE, sizeof(int), &block) == CISTERN_SUCCESS);
  int* const seen = sycl::malloc_host<int>(1, own);
  for (int value = 1; value <= 100; ++value) {
    EXPECT(cistern_fill(q, block, 1, &value, sizeof value) == CISTERN_SUCCESS);
    own.single_task([=] { *seen = *static_cast<int*>(block); }).wait();
    EXPECT(*seen == value);
  }
  sycl::free(seen, own);
  EXPECT(cistern_deallocate(q, block) == CISTERN_SUCCESS);
  EXPECT(cistern_queue_release(q) == CISTERN_SUCCESS);
}
