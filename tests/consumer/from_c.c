#include <cistern/cistern.h>

int main(void) {
  cistern_device device = NULL;
  cistern_queue q = NULL;
  void* block = NULL;
  const int sent = 21;
  int received = 0;
  const int failed = cistern_device_open("auto", &device) || cistern_queue_create(device, &q) ||
                     cistern_allocate(q, CISTERN_KIND_DEVICE, sizeof sent, &block) ||
                     cistern_copy(q, &sent, block, sizeof sent) ||
                     cistern_copy(q, block, &received, sizeof received) ||
                     cistern_deallocate(q, block);
  return failed || received != sent;
}
