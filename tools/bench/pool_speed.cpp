// How fast the pool is.
#include <cistern/cistern.h>

#include <barrier>
#include <future>
#include <map>
#include <random>

#include "base/text.hpp"
#include "bench/bench.hpp"
#include "engine/transfer/thread_pool.hpp"
#include "replay/device_replay.hpp"
#include "replay/peers.hpp"
#include "trace/builder.hpp"

namespace cistern::cli {
namespace {

// Through cistern_allocate and cistern_deallocate.
class c_target : public pool_target<> {
public:
  c_target(const stream_queues& queues, const pool& replacement)
      : pool_target{queues, {replacement}} {
    require(cistern_queue_adopt(&queues[0].sycl_queue(), &queue_));
  }
  c_target(const c_target&) = delete;
  c_target& operator=(const c_target&) = delete;
  ~c_target() { cistern_queue_release(queue_); }

  void* allocate(const core::trace_event& e) {
    void* pointer = nullptr;
    require(cistern_allocate(queue_, CISTERN_KIND_DEVICE, e.bytes, &pointer));
    return pointer;
  }
  void deallocate(const core::trace_event& /*e*/, void* pointer) {
    require(cistern_deallocate(queue_, pointer));
  }

private:
  static void require(cistern_status status) {
    if (status != CISTERN_SUCCESS) throw operation_failed{cistern_last_error()};
  }

  cistern_queue queue_ = nullptr;
};

// Nanoseconds per event for Cistern's three ways in, and for UMF if it is built in.
std::vector<double> time_the_fast_ones(const bench_session& s, const core::trace& t) {
  const stream_queues queues{s.on, 1};
  const pool fresh{s.on};
  pool_target<> ours{queues, {fresh}};
  pool_target<sycl::queue> plain{queues, {fresh}};
  c_target from_c{queues, fresh};
  const auto turn_of = [&](auto& target) {
    return [&] { return core::replay(t, target, {.passes = s.repeats(4)}).warm_ns(); };
  };
  std::vector<std::function<double()>> turns{turn_of(ours), turn_of(plain), turn_of(from_c)};
#ifdef CISTERN_HAVE_UMF
  umf_target umf{queues};
  turns.emplace_back(turn_of(umf));
#endif
  std::vector<double> medians = take_turns(s.repeats(21), turns);
  fresh.trim();
  return medians;
}

// Events per nanosecond of `threads` threads that each replay the trace on a queue of their own.
double throughput(const bench_session& s, const core::trace& t, std::size_t threads) {
  const pool shared{s.on};
  set_default_pool(shared);
  const unsigned passes = s.repeats(100);
  std::vector<std::chrono::steady_clock::time_point> marks;
  marks.reserve(2 + threads);
  std::barrier together{static_cast<std::ptrdiff_t>(threads),
                        [&]() noexcept { marks.push_back(std::chrono::steady_clock::now()); }};

  const auto work = [&] {
    try {
      const stream_queues queues{s.on, 1};
      pool_target target{queues, {shared}};
      core::player player{t, target};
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
  shared.trim();
  return static_cast<double>(threads * passes * t.events.size()) /
         std::chrono::duration<double, std::nano>{marks[1] - marks[0]}.count();
}

}  // namespace

void bench_events(bench_session& s) {
  std::map<const core::trace*, std::vector<double>> fast;
  for (const named_trace& t : s.traces) fast[&t.trace] = time_the_fast_ones(s, t.trace);
  const auto mean_of = [&](std::size_t i) {
    return s.over_traces([&](const core::trace& t) { return fast[&t].at(i); });
  };
  const double ours = s.add("Cistern", mean_of(0), "ns/event");
  s.add("plain sycl::queue over Cistern", mean_of(1) / ours, "times", at_most(1.3));
  s.add("C interface over Cistern", mean_of(2) / ours, "times", at_most(1.3));
#ifdef CISTERN_HAVE_UMF
  s.add("umf over Cistern", s.add("umf", mean_of(3), "ns/event") / ours, "times", at_least(1.5));
#endif
}

// Sizes are divided by the least power of two at which every thread's copy fits in half the device.
void bench_threads(bench_session& s) {
  const std::size_t threads = std::min<std::size_t>(core::usable_cpus(), 16);
  const double speed_up = s.over_traces([&](const core::trace& whole) {
    const std::size_t divisor =
        std::bit_ceil(2 * threads * whole.peak_live_bytes / s.on.info().memory_bytes + 1);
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
