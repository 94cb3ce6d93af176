// A program that brings the kernels, to a library that has none for its device.
#include <cistern/cistern.hpp>
#include <cistern/kernels.hpp>

#include <numeric>

#include "programs/expect.h"

int main() {
  const cistern::queue q{cistern::device{}};
  EXPECT(cistern::has_kernels(q.get_device()));
  cistern::buffer<double> values{q, 1000, 0.25};
  std::vector<double> counting(500);
  std::iota(counting.begin(), counting.end(), 0);
  cistern::copy(q, counting, {}, values, {.offset = 1, .row_pitch = 2}, {1, 500});
  cistern::batch pieces;
  pieces.add(std::span{counting}.last(1), values.view(0, 1));
  cistern::copy(q, pieces);
  const std::vector<double> result = values.to_vector();
  EXPECT(result[0] == 499 && result[998] == 0.25 && result[997] == 498);
}
