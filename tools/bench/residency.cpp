// Sleeping, holding a spillable buffer, and replaying a graph.
#include "bench/arrays.hpp"

namespace cistern::cli {

void bench_sleep(bench_session& s) {
  if (!s.on.info().virtual_memory) return;
  const std::size_t each = s.quick ? MiB : (s.on_gpu() ? 512 : 32) * MiB;
  constexpr std::size_t blocks = 16;
  const queue q{s.on};
  const pool sleeper{q, kind::device, {.backing = backing::virtual_memory}};
  std::vector<buffer<std::uint64_t>> kept;
  kept.reserve(blocks);
  for (std::uint64_t i = 0; i < blocks; ++i)
    kept.emplace_back(placement{q, sleeper}, each / 8, i + 1);
  q.wait();

  std::vector<double> out;
  std::vector<double> back;
  for (unsigned round = 0; round < s.repeats(4); ++round) {
    const std::size_t free_before = s.on.free_bytes().value_or(0);
    out.push_back(core::nanoseconds_for([&] { sleeper.suspend(); }));
    if (round == 0 && s.on_gpu()) {
      const auto freed = static_cast<double>(s.on.free_bytes().value_or(0) - free_before);
      s.add("the driver shows free", 100 * freed / static_cast<double>(blocks * each), "%",
            at_least(99));
    }
    back.push_back(core::nanoseconds_for([&] { sleeper.resume(); }));
  }
  for (std::uint64_t i = 0; i < blocks; ++i)
    require_right_data(kept[i].get(0) == i + 1 && kept[i].get(each / 8 - 1) == i + 1,
                       "a pool that slept");
  default_pool(q, kind::host).trim();

  buffer<std::uint64_t, kind::pinned> pinned{q, each / 8};
  const auto link =
      race(s.repeats(5), {[&] { copy(q, kept[0], pinned); }, [&] { copy(q, pinned, kept[0]); }});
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
  const queue q{s.on};
  spillable_buffer<float> values{q, 1024};
  const unsigned holds = s.repeats(100'000);
  const auto hold_often = [&] {
    for (unsigned i = 0; i < holds; ++i) std::ignore = values.hold(q);
  };
  s.add("hold and let go, with no pressure", race(s.repeats(11), {hold_often})[0] / holds, "ns",
        at_most(200));
}

#ifdef SYCL_EXT_ONEAPI_GRAPH
// A step of eight kernels through 4 MiB temporaries. Between replays the program allocates too.
void bench_graph(bench_session& s) {
  if (!s.on.sycl_device().has(sycl::aspect::ext_oneapi_limited_graph)) return;
  constexpr std::size_t count = MiB;
  const queue q{s.on};
  buffer<float> sum{q, count, 0.0F};
  buffer<float> kept{q, count};
  const graph_memory memory{q};
  const auto add_one = [&](float* temporary) {
    q.sycl_queue().parallel_for(count, [temporary, total = sum.data()](sycl::id<1> i) {
      temporary[i] = total[i] + 1;
      total[i] = temporary[i];
    });
  };
  std::size_t added = 0;
  const unsigned replays = s.repeats(s.on_gpu() ? 200 : 10);
  const auto replays_of = [&](auto step) -> std::function<void()> {
    sycl::ext::oneapi::experimental::command_graph graph{q.sycl_queue()};
    graph.begin_recording(q.sycl_queue());
    for (int i = 0; i < 8; ++i) step();
    graph.end_recording();
    return [&, replay = graph.finalize()] {
      for (unsigned i = 0; i < replays; ++i, added += 8) {
        const buffer<float> other_work{q, count};
        q.sycl_queue().ext_oneapi_graph(replay);
      }
      q.wait();
    };
  };
  const auto times =
      race(s.repeats(11), {replays_of([&] { add_one(kept.data()); }),
                           replays_of([&] { add_one(buffer<float>{q, count}.data()); })});
  s.add("a replay over preallocated memory", times[0] / 1000 / replays, "us");
  s.add("with temporaries, over it", times[1] / times[0], "times", s.gpu(at_most(1.05)));
  require_right_data(sum.to_vector() == std::vector<float>(count, static_cast<float>(added)),
                     "the replays");
}
#else
void bench_graph(bench_session& /*s*/) {}
#endif

}  // namespace cistern::cli
