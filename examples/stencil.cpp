// A tiled stencil whose data is twice its budget: spillable buffers, fetched one tile ahead.
//
// Usage: example_stencil [MIB_PER_TILE]
#include <cistern/cistern.hpp>

#include <chrono>
#include <iostream>

namespace {

constexpr std::size_t tiles = 16;
constexpr std::size_t width = 1024;
constexpr int sweeps = 4;

// A tile owns its rows. One of each two is smoothed from its neighbours, in turn.
void relax(const cistern::queue& q, float* tile, std::size_t rows, int sweep) {
  q.sycl_queue().parallel_for(sycl::range<2>{rows / 2 - 1, width}, [=](sycl::id<2> at) {
    float* const cell = tile + (2 * at[0] + 1 + sweep % 2) * width + at[1];
    *cell = (*(cell - width) + 2 * *cell + *(cell + width)) / 4;
  });
}

void initialise(const cistern::queue& q, float* tile, std::size_t cells, std::size_t number) {
  q.sycl_queue().parallel_for(
      cells, [=](sycl::id<1> i) { tile[i] = static_cast<float>((i[0] * 7 + number * 13) % 101); });
}

// The first sweep is not timed: it pins the host's memory.
double seconds_a_sweep(const cistern::queue& q, auto sweep) {
  sweep(0);
  q.wait();
  const auto start = std::chrono::steady_clock::now();
  for (int s = 1; s <= sweeps; ++s) sweep(s);
  q.wait();
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / sweeps;
}

// A sweep can be no faster than every tile going up while another comes down.
double link_bound(const cistern::queue& up, std::size_t cells) {
  const cistern::queue down{up.get_device()};
  cistern::buffer<float, cistern::kind::pinned> host{up, 2 * cells};
  cistern::buffer<float> there{up, 2 * cells, 0.0F};
  return seconds_a_sweep(up, [&](int /*sweep*/) {
    for (std::size_t t = 0; t < tiles; ++t) {
      cistern::copy_async(up, host.view(0, cells), there.view(0, cells));
      cistern::copy_async(down, there.view(cells, cells), host.view(cells, cells));
    }
    up.wait_for(down);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::size_t tile_bytes = (argc > 1 ? std::stoul(argv[1]) : 2) << 20U;
  const std::size_t cells = tile_bytes / sizeof(float);
  const cistern::queue q{cistern::device{}};
  const cistern::pool half{q, cistern::kind::device, {.budget = tiles / 2 * tile_bytes}};

  std::vector<cistern::spillable_buffer<float>> field;
  for (std::size_t t = 0; t < tiles; ++t) {
    field.emplace_back(q, half, cells, cistern::allocation_options{.label = "tile"});
    initialise(q, field[t].hold(q).view().data(), cells, t);
  }
  const double spilling = seconds_a_sweep(q, [&](int sweep) {
    for (std::size_t t = 0; t < tiles; ++t) {
      const auto tile = field[t].hold(q);
      field[(t + 1) % tiles].prefetch(q);
      relax(q, tile.view().data(), cells / width, sweep);
    }
  });

  // The same, a tile at a time, in ordinary memory.
  cistern::buffer<float> expected{q, cells};
  std::vector<float> got(cells);
  for (std::size_t t = 0; t < tiles; ++t) {
    initialise(q, expected.data(), cells, t);
    for (int sweep = 0; sweep <= sweeps; ++sweep) relax(q, expected.data(), cells / width, sweep);
    cistern::copy(q, field[t].hold_for_reading(q).view(), got);
    if (got != expected.to_vector()) return std::cerr << "tile " << t << " is wrong\n", 1;
  }

  const double bound = link_bound(q, cells);
  std::cout << half.spill_stats().spills << " spills; a sweep takes " << 1e3 * spilling
            << " ms, and the link alone " << 1e3 * bound << " ms: " << 100 * bound / spilling
            << "% of its bound\n";
}
