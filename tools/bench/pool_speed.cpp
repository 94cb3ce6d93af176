// How fast the pool is.
#include <barrier>
#include <future>
#include <map>
#include <random>

#include "base/text.hpp"
#include "bench/bench.hpp"
#include "engine/transfer/thread_pool.hpp"
#include "replay/device_replay.hpp"
#include "replay/peers.hpp"
#include "replay/pool_targets.hpp"
#include "trace/builder.hpp"

namespace cistern::cli {
namespace {

// Nanoseconds per event for each of Cistern's ways in that the device has, and for UMF if it is
// built in. "Cistern" is the usual way.
std::map<std::string, double> time_the_fast_ones(const bench_session& s, const core::trace& t) {
  replay_setting in{s.on, 1};
  in.pools = {make_pool(s.on)};
  const as_default_pools for_now{in};
  const replay_setting borrowed{s.on, 1};
  const replay_setting given_out{s.on, 1};
  std::map<std::string, std::unique_ptr<target>> targets;
  targets["Cistern"] = usual_interface(in);
  targets["plain sycl::queue"] = s.runtime.make_target("sycl::queue", in);
  if (s.on.info.runtime == "sycl") {
    targets["C interface"] = std::make_unique<c_target>(in);
  } else {
    targets["on a borrowed stream"] = std::make_unique<borrowing_target>(borrowed);
    targets["once its stream is given out"] = std::make_unique<c_target>(given_out);
    std::ignore = given_out.queues.front()->native();
  }
  targets["umf"] = make_peer("umf", in);
  std::erase_if(targets, [](const auto& named) { return !named.second; });

  std::vector<std::function<double()>> turns;
  turns.reserve(targets.size());
  for (const auto& named : targets)
    turns.emplace_back([&] { return named.second->replay(t, {.passes = s.repeats(4)}).warm_ns(); });
  const std::vector<double> medians = take_turns(s.repeats(21), turns);
  std::map<std::string, double> by_name;
  for (const auto& named : targets) by_name.emplace(named.first, medians[by_name.size()]);
  return by_name;
}

// Events per nanosecond of `threads` threads that each replay the trace on a queue of their own.
double throughput(const bench_session& s, const core::trace& t, std::size_t threads) {
  replay_setting shared{s.on, 0};
  shared.pools = {make_pool(s.on)};
  const as_default_pools for_now{shared};
  const unsigned passes = s.repeats(100);
  std::vector<std::chrono::steady_clock::time_point> marks;
  marks.reserve(2 + threads);
  std::barrier together{static_cast<std::ptrdiff_t>(threads),
                        [&]() noexcept { marks.push_back(std::chrono::steady_clock::now()); }};

  const auto work = [&] {
    try {
      const replay_setting own{s.on, 1};
      c_target calls{own};
      core::player player{t, calls};
      for (const unsigned count : {s.repeats(12), passes}) {
        for (unsigned pass = 0; pass < count; ++pass) player.pass();
        together.arrive_and_wait();
      }
      player.finish();
    } catch (...) {
      together.arrive_and_drop();
      throw;
    }
  };
  std::vector<std::future<void>> workers(threads);
  for (auto& worker : workers) worker = std::async(std::launch::async, work);
  for (auto& worker : workers) worker.get();

  return static_cast<double>(threads * passes * t.events.size()) /
         std::chrono::duration<double, std::nano>{marks[1] - marks[0]}.count();
}

}  // namespace

void bench_events(bench_session& s) {
  std::map<const core::trace*, std::map<std::string, double>> fast;
  for (const named_trace& t : s.traces) fast[&t.trace] = time_the_fast_ones(s, t.trace);
  const auto mean_of = [&](const std::string& name) {
    return s.over_traces([&](const core::trace& t) { return fast[&t].at(name); });
  };
  const auto was_timed = [&](const std::string& name) {
    return fast.begin()->second.contains(name);
  };

  const double ours = s.add("Cistern", mean_of("Cistern"), "ns/event");
  for (const std::string name : {"plain sycl::queue", "C interface"}) {
    if (was_timed(name)) s.add(name + " over Cistern", mean_of(name) / ours, "times", at_most(1.3));
  }
  for (const std::string name : {"once its stream is given out", "on a borrowed stream"}) {
    if (was_timed(name)) s.add(name, mean_of(name), "ns/event");
  }
  if (was_timed("umf"))
    s.add("umf over Cistern", s.add("umf", mean_of("umf"), "ns/event") / ours, "times",
          at_least(1.5));
}

// Sizes are divided by the least power of two at which every thread's copy fits in half the device.
void bench_threads(bench_session& s) {
  const std::size_t threads = std::min<std::size_t>(core::usable_cpus(), 16);
  const double speed_up = s.over_traces([&](const core::trace& whole) {
    const std::size_t divisor =
        std::bit_ceil(2 * threads * whole.peak_live_bytes / s.on.info.memory_bytes + 1);
    const core::trace t = core::excerpt_of(whole, whole.events.size(), divisor);
    return throughput(s, t, threads) / throughput(s, t, 1);
  });
  s.add(fmt::format("{} threads over one", threads), speed_up, "times",
        threads == 16 ? std::optional{at_least(8)} : std::nullopt);
}

// A million blocks of random sizes up to 4 KiB; then, again and again, any one is freed and
// replaced.
void bench_million(bench_session& s) {
  const std::uint32_t count = s.quick ? 10'000 : 1'000'000;
  std::mt19937_64 random{1};
  core::trace_builder builder;
  const auto allocate_one = [&] { builder.allocate(1 + random() % (4 * core::KiB)); };
  for (std::uint32_t i = 0; i < count; ++i) allocate_one();
  for (std::uint32_t i = 0; i < 4 * count; ++i) {
    builder.free(static_cast<std::uint32_t>(random() % count));
    allocate_one();
  }
  const core::trace t = std::move(builder).finish();

  // The first million events are cheaper, and are left out.
  std::vector<double> strides;
  auto last = std::chrono::steady_clock::now();
  const auto note_stride = [&](double fraction) {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double, std::nano> took = now - std::exchange(last, now);
    if (fraction * static_cast<double>(t.events.size()) > count)
      strides.push_back(took.count() / core::replay_stride);
  };
  replay_on_device(t, {.device = s.resource, .options = {1, note_stride}});
  s.add(fmt::format("random frees among {} live blocks", count), core::median(strides), "ns/event",
        at_most(250));
}

}  // namespace cistern::cli
