// Arcane's shape: three allocators behind one interface, and no queue argument.
#include <cistern/cistern.hpp>

#include <iostream>

int main() {
  sycl::queue runner{cistern::device{}.sycl_device(), sycl::property::queue::in_order{}};
  cistern::set_default_queue(runner);

  int wrong = 0;
  for (const cistern::default_allocator allocator :
       {cistern::default_allocator{}, cistern::default_allocator{cistern::kind::pinned},
        cistern::default_allocator{cistern::kind::device}}) {
    auto* cells = static_cast<int*>(allocator.allocate(100 * sizeof(int)));
    runner.parallel_for(100, [=](sycl::id<1> i) { cells[i] = static_cast<int>(i[0]); });

    // The array outgrows its capacity; only the part in use is copied.
    cells =
        static_cast<int*>(allocator.reallocate(cells, 1'000'000 * sizeof(int), 100 * sizeof(int)));
    cistern::prefetch(runner, cistern::view<int>{cells, 100});

    int last = 0;
    runner.memcpy(&last, cells + 99, sizeof last).wait();
    std::cout << to_string(allocator.memory_kind()) << " memory kept " << last << '\n';
    wrong += last != 99 ? 1 : 0;
    allocator.deallocate(cells);
  }
  return wrong;
}
