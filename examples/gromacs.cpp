// GROMACS's shape, in C++17: two ranks with a context each on one device, memory that is allocated
// and freed by device and context, and kernels on a local and a non-local stream.
#include <cistern/usm.hpp>

#include <algorithm>
#include <future>
#include <iostream>

namespace usm = cistern::usm;

namespace {

float run_rank(const sycl::device& device) {
  constexpr std::size_t atoms = 100'000;
  const sycl::context context{device};
  sycl::queue local{context, device, sycl::property::queue::in_order{}};
  sycl::queue non_local{context, device, sycl::property::queue::in_order{}};
  usm::add_queue(local);
  usm::add_queue(non_local);

  float* const forces = usm::malloc_device<float>(atoms, device, context);
  usm::fill(non_local, forces, 0.0F, atoms);
  for (int step = 1; step <= 10; ++step) {
    float* const halo =
        usm::malloc_device<float>(atoms, device, context);  // after a repartitioning
    const sycl::event filled = local.fill(halo, static_cast<float>(step), atoms);
    non_local.parallel_for(sycl::range{atoms}, filled,
                           [=](sycl::id<1> i) { forces[i] += halo[i]; });
    usm::free(halo, context);  // both streams may still be using it
  }

  float* const pinned = usm::malloc_host<float>(atoms, context);
  usm::copy(non_local, forces, pinned, atoms);
  const float least = *std::min_element(pinned, pinned + atoms);
  const float most = *std::max_element(pinned, pinned + atoms);
  usm::free(pinned, context);
  usm::free(forces, context);
  usm::remove_queue(local);
  usm::remove_queue(non_local);
  return least == most ? least : -1;
}

}  // namespace

int main() try {
  auto other_rank = std::async(std::launch::async, run_rank, sycl::device{});
  const float mine = run_rank(sycl::device{});
  const float theirs = other_rank.get();
  std::cout << "the ranks computed " << mine << " and " << theirs << '\n';
  return mine == 55 && theirs == 55 ? 0 : 1;
} catch (const sycl::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 2;
}
