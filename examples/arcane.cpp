// Arcane's shape: allocators with no queue argument, and kernels on each run queue's own.
#include <cistern/cistern.hpp>

#include <iostream>

int main() {
  const cistern::device device;
  const cistern::queue_group everywhere{device.sycl_context(), device.sycl_device()};
  const auto new_run_queue = [&] {
    sycl::queue made{device.sycl_context(), device.sycl_device(),
                     sycl::property::queue::in_order{}};
    everywhere.add(made);
    return made;
  };
  sycl::queue first = new_run_queue();
  sycl::queue second = new_run_queue();

  constexpr std::size_t count = 100'000;
  int wrong = 0;
  for (const auto memory : {cistern::kind::shared, cistern::kind::pinned, cistern::kind::device}) {
    // Freed while its kernel may still run. The next block must not be written by that kernel.
    auto* const scratch = cistern::allocate<int>(everywhere, count, memory);
    first.parallel_for(count, [=](sycl::id<1> i) { scratch[i] = -1; });
    cistern::deallocate(everywhere, scratch);

    auto* cells = cistern::allocate<int>(everywhere, count, memory);
    second.parallel_for(count, [=](sycl::id<1> i) { cells[i] = static_cast<int>(i[0]); });
    cells = cistern::reallocate(everywhere, cells, 10 * count);

    int last = 0;
    everywhere.wait();
    first.memcpy(&last, cells + count - 1, sizeof last).wait();
    std::cout << to_string(memory) << " memory kept " << last << '\n';
    wrong += last != count - 1 ? 1 : 0;
    cistern::deallocate(everywhere, cells);
  }
  return wrong;
}
