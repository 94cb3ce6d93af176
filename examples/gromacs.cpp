// GROMACS's shape: a typed device buffer, with offset copies, clearing, timing and a lookup table.
#include <cistern/cistern.hpp>

#include <iostream>

int main() {
  const cistern::queue q{cistern::device{}, {.profiling = true}};
  const std::vector<float> coordinates{1, 2, 3, 4};
  const cistern::buffer<float> table{q, std::array{10.0F, 100.0F}};

  cistern::buffer<float> forces{q, 0};
  forces.resize_for_overwrite(6);  // after a repartitioning; it takes room to spare
  cistern::fill(q, forces, 0.0F);
  const cistern::event upload =
      cistern::copy_async(q, coordinates, forces.view(1, coordinates.size()));
  q.sycl_queue().parallel_for(forces.size(), [f = forces.view(), scale = table.view()](
                                                 sycl::id<1> i) { f[i] *= scale[i[0] % 2]; });

  cistern::buffer<float> previous{q, forces.size()};
  cistern::copy(q, forces, previous);
  const auto shared = std::move(previous).share();  // copies of this handle alias one buffer

  std::vector<float> result(5);
  cistern::copy(q, shared->view(0, 5), result);
  std::cout << "the upload took " << upload.duration().count() << " ns\n";
  return result == std::vector<float>{0, 100, 20, 300, 40} && forces.capacity() > forces.size() ? 0
                                                                                                : 1;
}
