// The kernel of smooth.f90. Both arrays have a border one cell wide, and x runs along memory.
#include <cistern/cistern.h>
#include <sycl/sycl.hpp>

extern "C" [[gnu::visibility("default")]] int submit_smoothing(cistern_queue queue, int nx, int ny,
                                                               const double* old, double* next) {
  void* native = nullptr;
  if (const cistern_status status = cistern_queue_native(queue, &native)) return status;
  const auto pitch = static_cast<std::size_t>(nx) + 2;
  static_cast<sycl::queue*>(native)->parallel_for(sycl::range<2>(ny, nx), [=](sycl::id<2> cell) {
    const std::size_t i = (cell[0] + 1) * pitch + cell[1] + 1;
    next[i] = (old[i] + old[i - 1] + old[i + 1] + old[i - pitch] + old[i + pitch]) / 5;
  });
  return CISTERN_SUCCESS;
}
