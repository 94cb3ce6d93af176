// plain.cpp, on Cistern's buffers.
#include <cistern/cistern.hpp>

#include <cstdio>
#include <vector>

int main() {
  constexpr std::size_t n = 1'000'000;
  std::vector<float> ring(n);
  ring[n / 2] = 1000;

  const cistern::queue q{cistern::device{"auto"}};
  cistern::buffer<float> heat{q, ring};

  for (int step = 1; step <= 100; ++step) {
    cistern::buffer<float> next{q, n};
    q.sycl_queue().parallel_for(n, [in = heat.view(), out = next.view()](std::size_t i) {
      out[i] = (in[(i + n - 1) % n] + 2 * in[i] + in[(i + 1) % n]) / 4;
    });
    heat = std::move(next);  // frees the old array, which the kernel may still be reading
  }
  std::printf("after 100 steps: %.2f\n", heat.get(n / 2));

  const cistern::statistics stats = q.get_device().stats();
  std::printf("live now: %zu bytes\n", stats.live_bytes);
  std::printf("live at the peak: %zu bytes\n", stats.peak_live_bytes);
}
