// Thrust and, if it is there, RMM on Cistern's resource. It needs nvcc and a card.
#include <cistern/cuda.hpp>

#include <thrust/execution_policy.h>
#include <thrust/functional.h>
#include <thrust/reduce.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include "programs/expect.h"

#if __has_include(<rmm/device_uvector.hpp>)
#include <rmm/cuda_stream.hpp>
#include <rmm/device_uvector.hpp>
#include <rmm/exec_policy.hpp>
#include <rmm/mr/per_device_resource.hpp>
#endif

namespace {

constexpr int count = 1 << 22;

cistern_statistics statistics() {
  cistern_device device = nullptr;
  cistern_queue queue = nullptr;
  cistern_statistics figures{};
  OK(cistern_device_open("driver:0", &device));
  OK(cistern_device_default_queue(device, &queue));
  OK(cistern_get_statistics(queue, CISTERN_KIND_DEVICE, &figures));
  OK(cistern_queue_release(queue));
  OK(cistern_device_release(device));
  return figures;
}

template <class Policy>
void sort_and_check(const Policy& policy, int* values, int first) {
  thrust::sequence(policy, values, values + count, first + count - 1, -1);
  thrust::sort(policy, values, values + count);
  EXPECT(thrust::reduce(policy, values, values + 2) == 2 * first + 1);
}

}  // namespace

int main() {
  const cistern::cuda_device_resource memory;
  for (int round = 0; round < 20; ++round) {
    cudaStream_t stream = nullptr;
    EXPECT(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    int* const values = static_cast<int*>(memory.allocate(stream, count * sizeof(int)));
    sort_and_check(thrust::cuda::par_nosync(cistern::thrust_allocator{stream}).on(stream), values,
                   round);
    memory.deallocate(stream, values, count * sizeof(int));
    EXPECT(cudaStreamDestroy(stream) == cudaSuccess);
  }
  EXPECT(statistics().allocations >= 60 && statistics().driver_allocations < 10);

#if __has_include(<rmm/device_uvector.hpp>)
  rmm::mr::set_current_device_resource(cistern::cuda_device_resource{});
  for (int round = 0; round < 20; ++round) {
    const rmm::cuda_stream stream;
    rmm::device_uvector<int> values(count, stream);
    EXPECT(statistics().live_bytes == count * sizeof(int));
    sort_and_check(rmm::exec_policy_nosync(stream), values.data(), round);
  }
  std::puts("RMM ran too");
#endif
  EXPECT(statistics().live_blocks == 0);
}
