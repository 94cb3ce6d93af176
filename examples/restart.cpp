// Checkpoints the heat equation while it runs, restarts it, and checks that the answer is the same.
// Every MPI rank writes its own part of one file.
#include <cistern/cistern.hpp>

#include <iostream>
#include <numeric>

#include "heat/problem.hpp"

namespace {

using field = cistern::buffer<double>;

// Each rank has a slab of its own, whose ghost rows stay at their first values.
constexpr std::size_t n = 32;
constexpr heat::slab part{.n = n, .rows = n, .first_row = 0, .below = 0, .above = 0};

// A step only reads the old field, so a checkpoint of that can go on meanwhile.
field advanced(const cistern::queue& q, field u, int steps) {
  for (int step = 0; step < steps; ++step) {
    field next = u.clone();
    update(q.sycl_queue(), part, u.data(), next.data(), 1, part.rows);
    u = std::move(next);  // the old block is not reused while a checkpoint reads it
  }
  return u;
}

bool restarts_exactly(int rank, const std::filesystem::path& path) {
  const cistern::queue q{cistern::device{"auto:rank"}};
  const std::uint64_t offset = rank * part.cells() * sizeof(double);
  std::vector<double> start(part.cells());
  std::iota(start.begin(), start.end(), rank);

  // The file gets its name only once every rank has finished, so a crash leaves no half checkpoint.
  const std::filesystem::path unfinished = path.native() + ".part";
  field u = advanced(q, field{q, start}, 10);
  cistern::background_copy checkpoint = cistern::write_file_in_background(q, u, unfinished, offset);
  u = advanced(q, std::move(u), 10);
  checkpoint.wait();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) std::filesystem::rename(unfinished, path);
  MPI_Barrier(MPI_COMM_WORLD);

  field restored{q, part.cells()};
  cistern::read_file(q, path, restored, offset);
  return advanced(q, std::move(restored), 10).to_vector() == u.to_vector();
}

}  // namespace

int main(int argc, char** argv) try {
  MPI_Init(&argc, &argv);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const bool is_same = restarts_exactly(rank, argc > 1 ? argv[1] : "heat.checkpoint");
  std::cout << "rank " << rank << (is_same ? " restarted exactly\n" : " DIFFERS after a restart\n");
  MPI_Finalize();
  return is_same ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
