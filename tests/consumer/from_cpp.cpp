#include <cistern/cistern.hpp>

int main() {
  const cistern::queue q{cistern::device{}};
  cistern::buffer<int> values{q, 10, 20};
  q.sycl_queue().parallel_for(values.size(), [v = values.view()](sycl::id<1> i) { v[i] += 1; });
  return values.get(9) == 21 ? 0 : 1;
}
