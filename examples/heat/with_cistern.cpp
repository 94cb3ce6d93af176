// The solver as Cistern lets you write it: a new field in every step, and no event in sight.
#include <cistern/ndbuffer.hpp>

#include "problem.hpp"

void heat::solve_with_cistern(const sycl::device& on, const slab& s, job& work) {
  const cistern::queue compute{cistern::device{on}};
  // Strided copies are kernels, and would otherwise wait their turn behind the whole interior.
  const cistern::queue copies{cistern::device{on}, {.high_priority = true}};
  cistern::ndbuffer<double, 3> u{compute, {s.n, s.rows, s.n}, {.ghosts = {0, 1, 0}}};
  cistern::buffer<double, cistern::kind::pinned> sent{copies, 2 * s.face_cells()};
  cistern::buffer<double, cistern::kind::pinned> received{copies, 2 * s.face_cells()};
  cistern::copy(compute, work.field, u.with_ghosts());

  while (work.next_step(compute)) {
    cistern::ndbuffer<double, 3> next{compute, {s.n, s.rows, s.n}, {.ghosts = {0, 1, 0}}};
    copies.wait_for(compute);
    update(compute, s, u.data(), next.data(), 2, s.rows - 2);  // during the exchange
    cistern::copy(copies, u.faces(1), sent);
    exchange(s, sent.data(), received.data());
    cistern::copy_async(copies, received, u.ghosts(1));
    compute.wait_for(copies);
    update(compute, s, u.data(), next.data(), 1, 2, s.rows - 1);
    u = std::move(next);  // the old field is reused once both queues are past it
  }
  cistern::copy(compute, u.with_ghosts(), work.field);
}
