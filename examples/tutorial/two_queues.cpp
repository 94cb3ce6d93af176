// buffers.cpp, with a second queue that downloads snapshots while the first goes on computing.
#include <cistern/cistern.hpp>

#include <cstdio>
#include <vector>

int main() try {
  constexpr std::size_t n = 1'000'000;
  std::vector<float> ring(n);
  ring[n / 2] = 1000;

  const cistern::device device{"auto"};
  const cistern::queue compute{device};
  const cistern::queue copies{device};
  cistern::buffer<float> heat{compute, ring, {.label = "start"}};
  std::vector<cistern::buffer<float, cistern::kind::pinned>> snapshots;

  for (int step = 1; step <= 100; ++step) {
    cistern::buffer<float> next{compute, n, {.label = "heat"}};
    compute.sycl_queue().parallel_for(n, [in = heat.view(), out = next.view()](std::size_t i) {
      out[i] = (in[(i + n - 1) % n] + 2 * in[i] + in[(i + 1) % n]) / 4;
    });
    heat = std::move(next);

    if (step % 25 == 0) {
      cistern::buffer<float, cistern::kind::pinned> snapshot{copies, n, {.label = "snapshot"}};
      copies.wait_for(compute);                     // the copy follows this step's kernel
      cistern::copy_async(copies, heat, snapshot);  // and `heat` is not reused before it ends
      snapshots.push_back(std::move(snapshot));
    }
  }

  copies.wait();
  for (std::size_t i = 0; i < snapshots.size(); ++i)
    std::printf("after %zu steps: %.2f\n", 25 * (i + 1), snapshots[i][n / 2]);
} catch (const cistern::error& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
