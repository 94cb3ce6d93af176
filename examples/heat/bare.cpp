// The same solver on bare SYCL, twice, to measure Cistern against.
#include <cistern/queue.hpp>

#include <utility>

#include "problem.hpp"

namespace heat {
namespace {

// The index in the field of each cell of two packed faces.
std::size_t cell_of(const slab& s, sycl::id<3> i, std::size_t low_row, std::size_t high_row) {
  return s.at(i[2], i[0] == 0 ? low_row : high_row, i[1]);
}

sycl::event pack(sycl::queue& q, const slab& s, const double* u, double* faces,
                 const std::vector<sycl::event>& after = {}) {
  return q.parallel_for(sycl::range<3>{2, s.n, s.n}, after, [=](sycl::item<3> i) {
    faces[i.get_linear_id()] = u[cell_of(s, i.get_id(), 1, s.rows)];
  });
}

sycl::event unpack(sycl::queue& q, const slab& s, const double* ghosts, double* u) {
  return q.parallel_for(sycl::range<3>{2, s.n, s.n}, [=](sycl::item<3> i) {
    u[cell_of(s, i.get_id(), 0, s.rows + 1)] = ghosts[i.get_linear_id()];
  });
}

double* upload(sycl::queue& q, const std::vector<double>& field) {
  auto* const u = sycl::malloc_device<double>(field.size(), q);
  q.copy(field.data(), u, field.size()).wait();
  return u;
}

}  // namespace

// The obvious way: allocate where needed, wait, free.
void solve_plainly(const sycl::device& on, const slab& s, job& work) {
  sycl::queue q{on, sycl::property::queue::in_order{}};
  double* u = upload(q, work.field);
  std::vector<double> faces(2 * s.face_cells());
  std::vector<double> ghosts(faces.size());

  while (work.next_step(q)) {
    auto* const next = sycl::malloc_device<double>(s.cells(), q);
    auto* const packed = sycl::malloc_device<double>(faces.size(), q);
    pack(q, s, u, packed);
    q.copy(packed, faces.data(), faces.size()).wait();
    exchange(s, faces.data(), ghosts.data());
    q.copy(ghosts.data(), packed, ghosts.size());
    unpack(q, s, packed, u);
    update(q, s, u, next, 1, s.rows).wait();
    sycl::free(packed, q);
    sycl::free(std::exchange(u, next), q);
  }
  q.copy(u, work.field.data(), work.field.size()).wait();
  sycl::free(u, q);
}

// By hand: two fields that swap, pinned halos, two queues, and events between them.
void solve_preallocated(const sycl::device& on, const slab& s, job& work) {
  // Standard SYCL has no priorities, so Cistern makes the same two queues here, and does no more.
  sycl::queue compute = cistern::queue{cistern::device{on}}.sycl_queue();
  sycl::queue copies = cistern::queue{cistern::device{on}, {.high_priority = true}}.sycl_queue();
  double* u = upload(compute, work.field);
  auto* next = sycl::malloc_device<double>(s.cells(), compute);
  auto* const faces = sycl::malloc_host<double>(2 * s.face_cells(), copies);
  auto* const ghosts = sycl::malloc_host<double>(2 * s.face_cells(), copies);

  std::vector<sycl::event> updated;
  while (work.next_step(compute)) {
    sycl::event packed = pack(copies, s, u, faces, updated);
    update(compute, s, u, next, 2, s.rows - 2);
    packed.wait();
    exchange(s, faces, ghosts);
    updated = {update(compute, s, u, next, 1, 2, s.rows - 1, {unpack(copies, s, ghosts, u)})};
    std::swap(u, next);
  }
  compute.copy(u, work.field.data(), work.field.size()).wait();
  for (double* block : {u, next, faces, ghosts}) sycl::free(block, compute);
}

}  // namespace heat
