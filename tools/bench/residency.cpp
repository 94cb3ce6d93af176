// Sleeping, holding a spillable buffer, and replaying a graph.
#include <deque>

#include "bench/arrays.hpp"
#include "engine/memory/graph_state.hpp"
#include "replay/pool_targets.hpp"

namespace cistern::cli {

void bench_sleep(bench_session& s) {
  if (!s.on.info.virtual_memory) return;
  const std::size_t each = s.quick ? MiB : (s.on_gpu() ? 512 : 32) * MiB;
  constexpr std::size_t blocks = 16;
  const queue q = make_queue(s.on);
  const auto sleeper = make_pool(s.on, {.backing = backing::virtual_memory});
  std::deque<array<std::uint64_t>> kept;
  for (std::uint64_t i = 0; i < blocks; ++i) kept.emplace_back(q, *sleeper, each / 8).fill(i + 1);
  q->synchronize();

  std::vector<double> out;
  std::vector<double> back;
  for (unsigned round = 0; round < s.repeats(4); ++round) {
    const std::size_t free_before = s.on.free_bytes().value_or(0);
    out.push_back(core::nanoseconds_for([&] { sleeper->sleep.suspend(); }));
    if (round == 0 && s.on_gpu()) {
      const auto freed = static_cast<double>(s.on.free_bytes().value_or(0) - free_before);
      s.add("the driver shows free", 100 * freed / static_cast<double>(blocks * each), "%",
            at_least(99));
    }
    back.push_back(core::nanoseconds_for([&] { sleeper->sleep.resume(); }));
  }
  for (std::uint64_t i = 0; i < blocks; ++i)
    require_right_data(kept[i].get(0) == i + 1 && kept[i].get(each / 8 - 1) == i + 1,
                       "a pool that slept");
  engine::pool_of(*q, kind::host).trim(0);

  const array<std::uint64_t> pinned{q, each / 8, kind::pinned};
  const auto link =
      race(s.repeats(5), {[&] { copy(*q, kept[0], pinned); }, [&] { copy(*q, pinned, kept[0]); }});
  const auto add = [&](const std::string& name, double time, double pinned_time, double target) {
    s.add(name + " of " + format_size(blocks * each), static_cast<double>(blocks * each) / time,
          "GB/s");
    s.add(name + " against pinned", 100 * blocks * pinned_time / time, "%",
          s.gpu(at_least(target)));
  };
  add("the first suspend", out.front(), link[0], 40);
  add("a later suspend", core::median({out.begin() + 1, out.end()}), link[0], 70);
  add("a resume", core::median(back), link[1], 70);
}

void bench_hold(bench_session& s) {
  cistern_queue_s q{make_queue(s.on)};
  cistern_spillable values = nullptr;
  require_success(cistern_spillable_create(&q, 4 * KiB, &values));
  const unsigned holds = s.repeats(100'000);
  const auto hold_often = [&] {
    void* start = nullptr;
    for (unsigned i = 0; i < holds; ++i) {
      require_success(cistern_spillable_hold(&q, values, 1, &start));
      require_success(cistern_spillable_let_go(&q, values));
    }
  };
  s.add("hold and let go, with no pressure", race(s.repeats(11), {hold_often})[0] / holds, "ns",
        at_most(200));
  require_success(cistern_spillable_release(values));
}

// A step of eight kernels through 4 MiB temporaries. Between replays the program allocates too.
void bench_graph(bench_session& s) {
  if (!s.runtime.has_graphs(s.on)) return;
  constexpr std::size_t count = MiB;
  const queue q = make_queue(s.on);
  const array<float> sum{q, count};
  const array<float> kept{q, count};
  sum.fill(0);
  const auto memory = engine::graph_state::create(*q);
  const auto add_one = [&](float* temporary) {
    s.runtime.launch(*q, kernels::add_one{sum.data(), temporary, count});
  };
  std::size_t added = 0;
  const unsigned replays = s.repeats(s.on_gpu() ? 200 : 10);
  const auto replays_of = [&](auto step) -> std::function<void()> {
    const auto eight_steps = [&] {
      for (int i = 0; i < 8; ++i) step();
    };
    return [&, replay = s.runtime.record(q, eight_steps)] {
      for (unsigned i = 0; i < replays; ++i, added += 8) {
        const array<float> other_work{q, count};
        replay();
      }
      q->synchronize();
    };
  };
  const auto times =
      race(s.repeats(11), {replays_of([&] { add_one(kept.data()); }),
                           replays_of([&] { add_one(array<float>{q, count}.data()); })});
  s.add("a replay over preallocated memory", times[0] / 1000 / replays, "us");
  s.add("with temporaries, over it", times[1] / times[0], "times", s.gpu(at_most(1.05)));
  require_right_data(sum.to_vector() == std::vector<float>(count, static_cast<float>(added)),
                     "the replays");
}

}  // namespace cistern::cli
