// Plain SYCL: a spike of heat spreads around a ring. docs/tutorial.md starts from this program.
#include <sycl/sycl.hpp>

#include <cstdio>
#include <vector>

int main() {
  constexpr std::size_t n = 1'000'000;
  std::vector<float> ring(n);
  ring[n / 2] = 1000;

  sycl::queue q{sycl::property::queue::in_order{}};
  float* heat = sycl::malloc_device<float>(n, q);
  q.copy(ring.data(), heat, n);

  for (int step = 1; step <= 100; ++step) {
    float* next = sycl::malloc_device<float>(n, q);
    q.parallel_for(n, [=](std::size_t i) {
      next[i] = (heat[(i + n - 1) % n] + 2 * heat[i] + heat[(i + 1) % n]) / 4;
    });
    q.wait();  // sycl::free needs the kernel to have finished
    sycl::free(heat, q);
    heat = next;
  }

  q.copy(heat, ring.data(), n).wait();
  sycl::free(heat, q);
  std::printf("after 100 steps: %.2f\n", ring[n / 2]);
}
