// The solver as Cistern lets you write it: a new field in every step, and no event in sight.
#include <cistern/ndbuffer.hpp>

#include "problem.hpp"

double heat::solve_with_cistern(const sycl::device& on, const slab& s, std::vector<double>& field,
                                int steps) {
  const cistern::queue compute{cistern::device{on}};
  // Strided copies are kernels, and would otherwise wait their turn behind the whole interior.
  const cistern::queue copies{cistern::device{on}, {.high_priority = true}};
  cistern::ndbuffer<double, 3> u{compute, {s.n, s.rows, s.n}, {.ghosts = {0, 1, 0}}};
  cistern::buffer<double, cistern::kind::pinned> halo{copies, 4 * s.face_cells()};  // 2 out, 2 in
  const auto face = [&](std::size_t i) { return halo.view(i * s.face_cells(), s.face_cells()); };
  const auto row = [&](auto y) { return u.view({0, y, 0}, {s.n, 1, s.n}); };
  cistern::copy(compute, field, u.with_ghosts());

  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    cistern::ndbuffer<double, 3> next{compute, {s.n, s.rows, s.n}, {.ghosts = {0, 1, 0}}};
    copies.wait_for(compute);
    cistern::copy_async(copies, row(0), face(0));
    cistern::copy_async(copies, row(s.rows - 1), face(1));
    update(compute, s, u.data(), next.data(), 2, s.rows - 2);  // during the exchange
    copies.wait();
    exchange(s, face(0).data(), face(2).data());
    cistern::copy_async(copies, face(2), row(-1));
    cistern::copy_async(copies, face(3), row(s.rows));
    compute.wait_for(copies);
    update(compute, s, u.data(), next.data(), 1, 2, s.rows - 1);
    u = std::move(next);  // the old field is reused once both queues are past it
  }
  compute.wait();
  const double seconds = MPI_Wtime() - start;
  cistern::copy(compute, u.with_ghosts(), field);
  return seconds;
}
