// The solver as Cistern lets you write it: a new field in every step, and no event in sight.
#include <cistern/cistern.hpp>

#include "problem.hpp"

double heat::solve_with_cistern(const sycl::device& on, const slab& s, std::vector<double>& field,
                                int steps) {
  const cistern::queue compute{cistern::device{on}};
  // Pitched copies are kernels, and would otherwise wait their turn behind the whole interior.
  const cistern::queue copies{cistern::device{on}, {.high_priority = true}};
  cistern::buffer<double> u{compute, field};

  // MPI borrows these, so they outlive its calls.
  cistern::buffer<double, cistern::kind::pinned> faces{copies, 2 * s.face_cells()};
  cistern::buffer<double, cistern::kind::pinned> ghosts{copies, 2 * s.face_cells()};
  const cistern::extent face{s.n, s.n};
  const auto row = [&](std::size_t y) { return cistern::layout{s.at(0, y, 0), s.at(0, 0, 1)}; };
  const cistern::layout lower{0};
  const cistern::layout upper{s.face_cells()};

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    cistern::buffer<double> next{compute, u.size()};
    copies.wait_for(compute);
    cistern::copy_async(copies, u, row(1), faces, lower, face);
    cistern::copy_async(copies, u, row(s.rows), faces, upper, face);
    update(compute.sycl_queue(), s, u.data(), next.data(), 2, s.rows - 2);  // during the exchange

    copies.wait();
    exchange(s, faces.data(), ghosts.data());
    cistern::copy_async(copies, ghosts, lower, u, row(0), face);
    cistern::copy_async(copies, ghosts, upper, u, row(s.rows + 1), face);
    compute.wait_for(copies);
    update(compute.sycl_queue(), s, u.data(), next.data(), 1, 2, s.rows - 1);
    u = std::move(next);  // the old field is reused once both queues are past it
  }
  compute.wait();
  const double seconds = MPI_Wtime() - start;
  cistern::copy(compute, u, field);
  return seconds;
}
