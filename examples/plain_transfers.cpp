// Plain SYCL that uploads a vector and fills doubles. Run it alone, and then under `cistern run`.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <numeric>
#include <vector>

namespace {

double median_milliseconds(auto submit) {
  std::vector<double> times(7);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    submit().wait();
    const auto elapsed = std::chrono::steady_clock::now() - start;
    time = std::chrono::duration<double, std::milli>{elapsed}.count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main() {
  constexpr std::size_t bytes = std::size_t{256} << 20U;
  constexpr std::size_t count = bytes / sizeof(double);
  sycl::queue q;
  auto* const field = sycl::malloc_device<double>(count, q);
  std::vector<double> initial(count);
  std::vector<double> seen(count);
  std::iota(initial.begin(), initial.end(), 0.0);

  const double upload = median_milliseconds([&] { return q.memcpy(field, initial.data(), bytes); });
  q.memcpy(seen.data(), field, bytes).wait();
  bool right = seen == initial;

  const double fill = median_milliseconds([&] { return q.fill(field, 0.1, count); });
  q.memcpy(seen.data(), field, bytes).wait();
  right = right && std::ranges::all_of(seen, [](double value) { return value == 0.1; });

  sycl::free(field, q);
  std::cout << (right ? "right data\n" : "wrong data\n");
  std::cerr << "upload " << upload << " ms, fill " << fill << " ms\n";
  return right ? 0 : 1;
}
