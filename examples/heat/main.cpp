// Usage: mpiexec -n RANKS heat [CELLS_PER_SIDE [STEPS [--compare]]]
//
// Diffuses a product of sines, which decays at a known rate, and checks the result against that.
#include <cistern/device.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <string>

#include "problem.hpp"

namespace heat {
namespace {

using solver = void(const sycl::device&, const slab&, job&);

// Calls visit(index, initial temperature) for each of this rank's cells.
template <class Visit>
void for_each_cell(const slab& s, Visit visit) {
  std::vector<double> wave(s.n);
  for (std::size_t i = 0; i < s.n; ++i)
    wave[i] =
        std::sin(2 * std::numbers::pi * (static_cast<double>(i) + 0.3) / static_cast<double>(s.n));
  for (std::size_t z = 0; z < s.n; ++z) {
    for (std::size_t y = 0; y < s.rows; ++y) {
      for (std::size_t x = 0; x < s.n; ++x)
        visit(s.at(x, y + 1, z), wave[x] * wave[s.first_row + y] * wave[z]);
    }
  }
}

struct outcome {
  double seconds;
  bool accurate;
  std::uint64_t checksum;  // of the cells' bits, so it is the same however the cube is cut
};

outcome run(solver* solve, const sycl::device& on, const slab& s, int steps) {
  job work{s, steps};
  std::vector<double>& field = work.field;
  for_each_cell(s, [&](std::size_t i, double initial) { field[i] = initial; });
  solve(on, s, work);
  outcome result{work.seconds(), true, 0};

  // The scheme is second order: its error is this fraction of the change, with room to spare.
  const double phase = 2 * std::numbers::pi / static_cast<double>(s.n);
  const double decay = std::exp(-3 * phase * phase * courant * steps);
  const double tolerance = phase * phase * (1 - decay);
  for_each_cell(s, [&](std::size_t i, double initial) {
    result.accurate = result.accurate && std::abs(field[i] - initial * decay) <= tolerance;
    result.checksum += std::bit_cast<std::uint64_t>(field[i]);
  });
  MPI_Allreduce(MPI_IN_PLACE, &result.accurate, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &result.checksum, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
  return result;
}

bool simulate(std::size_t n, int steps, bool compare) {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto first_row_of = [&](int r) {
    return n * static_cast<std::size_t>(r) / static_cast<std::size_t>(ranks);
  };
  const slab s{n, first_row_of(rank + 1) - first_row_of(rank), first_row_of(rank),
               (rank + ranks - 1) % ranks, (rank + 1) % ranks};
  if (n < 3 * static_cast<std::size_t>(ranks) || n > 4096 || steps < 1) {
    throw std::invalid_argument{
        "give at least three rows for each rank, at most 4096 in all, and at least one step"};
  }
  const cistern::device device{"auto:rank"};

  struct way {
    const char* name;
    solver* solve;
    std::vector<outcome> outcomes{};
  };
  std::vector<way> ways{{"Cistern", solve_with_cistern},
                        {"preallocated by hand", solve_preallocated},
                        {"plain SYCL", solve_plainly}};
  if (!compare) ways.resize(1);
  for (int round = 0; round < (compare ? 5 : 1); ++round) {
    for (way& w : ways) w.outcomes.push_back(run(w.solve, device.sycl_device(), s, steps));
  }

  bool all_right = true;
  for (way& w : ways) {
    std::ranges::sort(w.outcomes, {}, &outcome::seconds);
    const outcome& median = w.outcomes[w.outcomes.size() / 2];
    const bool right = std::ranges::all_of(w.outcomes, [&](const outcome& o) {
      return o.accurate && o.checksum == ways[0].outcomes[0].checksum;
    });
    all_right = all_right && right;
    if (rank != 0) continue;
    std::printf("%-21s %10.1f us per step, checksum %016llx, %s\n", w.name,
                1e6 * median.seconds / steps, static_cast<unsigned long long>(median.checksum),
                right ? "matches the analytic answer" : "WRONG");
  }
  return all_right;
}

}  // namespace
}  // namespace heat

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool right = false;
  try {
    right = heat::simulate(argc > 1 ? std::stoul(argv[1]) : 64, argc > 2 ? std::stoi(argv[2]) : 100,
                           argc > 3 && std::string_view{argv[3]} == "--compare");
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "heat: %s\n", failure.what());
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
  MPI_Finalize();
  return right ? 0 : 1;
}
