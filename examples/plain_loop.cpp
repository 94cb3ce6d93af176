// Plain SYCL that allocates a temporary in each step. Run it alone, and then under `cistern run`.
#include <sycl/sycl.hpp>

#include <chrono>
#include <iostream>

int main(int argc, char** argv) {
  constexpr std::size_t count = 1U << 20U;
  const int steps = argc > 1 ? std::stoi(argv[1]) : 1000;
  sycl::queue q{sycl::property::queue::in_order{}};
  auto* const total = sycl::malloc_device<float>(count, q);
  q.memset(total, 0, count * sizeof(float));

  const auto step = [&] {
    auto* const temporary = sycl::malloc_device<float>(count, q);
    q.parallel_for(count, [=](sycl::id<1> i) {
      temporary[i] = total[i] + 1;
      total[i] = temporary[i];
    });
    q.wait();
    sycl::free(temporary, q);
  };
  step();  // compiles the kernel
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < steps; ++i) step();
  const std::chrono::duration<double, std::micro> elapsed =
      std::chrono::steady_clock::now() - start;

  float last = 0;
  q.memcpy(&last, total + count - 1, sizeof last).wait();
  sycl::free(total, q);
  std::cout << "total " << last << '\n';
  std::cerr << elapsed.count() / steps << " us per step\n";
}
