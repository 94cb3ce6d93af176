// The heat equation on a periodic unit cube, cut into one slab of rows for each MPI rank.
#pragma once

#include <mpi.h>
#include <sycl/sycl.hpp>

#include <cstddef>
#include <vector>

namespace heat {

// This rank's part: n x rows x n cells, x fastest, with a ghost row below and above. The faces that
// ranks exchange are therefore strided.
struct slab {
  std::size_t n;
  std::size_t rows;
  std::size_t first_row;  // in the whole cube
  int below;              // neighbouring ranks
  int above;

  [[nodiscard]] constexpr std::size_t cells() const { return n * (rows + 2) * n; }
  [[nodiscard]] constexpr std::size_t face_cells() const { return n * n; }
  [[nodiscard]] constexpr std::size_t at(std::size_t x, std::size_t row, std::size_t z) const {
    return x + n * (row + (rows + 2) * z);
  }
};

inline constexpr double courant = 1.0 / 8;  // dt / dx^2

// One explicit step for `count` rows: `first`, and every `stride` after it.
inline sycl::event update(sycl::queue& q, const slab& s, const double* u, double* next,
                          std::size_t first, std::size_t count, std::size_t stride = 1,
                          const std::vector<sycl::event>& after = {}) {
  return q.parallel_for(sycl::range<3>{s.n, count, s.n}, after, [=](sycl::id<3> cell) {
    const std::size_t x = cell[2];
    const std::size_t y = first + stride * cell[1];
    const std::size_t z = cell[0];
    const auto back = [&](std::size_t i) { return i == 0 ? s.n - 1 : i - 1; };
    const auto ahead = [&](std::size_t i) { return i + 1 == s.n ? 0 : i + 1; };
    const double around = u[s.at(back(x), y, z)] + u[s.at(ahead(x), y, z)] + u[s.at(x, y - 1, z)] +
                          u[s.at(x, y + 1, z)] + u[s.at(x, y, back(z))] + u[s.at(x, y, ahead(z))];
    next[s.at(x, y, z)] = u[s.at(x, y, z)] + courant * (around - 6 * u[s.at(x, y, z)]);
  });
}

// Each array holds the lower face, then the upper.
inline void exchange(const slab& s, const double* faces, double* ghosts) {
  const int count = static_cast<int>(s.face_cells());
  MPI_Sendrecv(faces, count, MPI_DOUBLE, s.below, 0, ghosts + count, count, MPI_DOUBLE, s.above, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(faces + count, count, MPI_DOUBLE, s.above, 1, ghosts, count, MPI_DOUBLE, s.below, 1,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// A field, and the steps by which a solver is to advance it, which it times.
class job {
public:
  job(const slab& s, int steps) : field(s.cells()), steps_{steps} {}

  // Whether there is another step. If not, it waits for the work of the last on `q`.
  bool next_step(sycl::queue& q) {
    if (done_ == 0) start_ = MPI_Wtime();
    if (done_++ < steps_) return true;
    q.wait();
    seconds_ = MPI_Wtime() - start_;
    return false;
  }

  [[nodiscard]] double seconds() const { return seconds_; }

  std::vector<double> field;

private:
  int steps_;
  int done_ = 0;
  double start_ = 0;
  double seconds_ = 0;
};

void solve_with_cistern(const sycl::device& on, const slab& s, job& work);
void solve_plainly(const sycl::device& on, const slab& s, job& work);
void solve_preallocated(const sycl::device& on, const slab& s, job& work);

}  // namespace heat
