// The ordinary ways to use the pool, each over the plain case.
#include "bench/bench.hpp"
#include "replay/device_replay.hpp"
#include "replay/peers.hpp"
#include "replay/pool_targets.hpp"

namespace cistern::cli {
namespace {

// Steps that add 1 to every element of a sum, by way of a temporary.
class stepper {
public:
  static constexpr std::size_t count = MiB;  // floats: 4 MiB

  stepper(bench_session& s, const queue& q)
      : session_{s}, queue_{q}, steps_{s.repeats(s.on_gpu() ? 2000 : 100)}, sum_{q, count} {
    sum_.fill(0)->wait();
  }

  void step(const queue& q, float* temporary) {
    const kernels::add_one kernel{sum_.data(), temporary, count};
    if (chained) {
      latest_ = session_.runtime.launch_after(*q, kernel, latest_.get());
    } else {
      session_.runtime.launch(*q, kernel);
    }
    ++taken_;
  }

  // Microseconds a step, for each way to take one.
  std::vector<double> time(unsigned rounds, const std::vector<std::function<void()>>& ways) {
    std::vector<std::function<void()>> runs;
    runs.reserve(ways.size());
    for (const auto& way : ways) {
      runs.emplace_back([&] {
        for (unsigned i = 0; i < steps_; ++i) way();
        chained ? latest_->wait() : queue_->stream->synchronize();
      });
    }
    std::vector<double> times = race(session_.repeats(rounds), runs);
    for (double& t : times) t /= 1000.0 * steps_;
    require_right_data(sum_.to_vector() == std::vector<float>(count, static_cast<float>(taken_)),
                       "the steps");
    return times;
  }

  void compare(const std::string& name, double target, std::function<void()> preallocated,
               std::function<void()> pooled) {
    const std::vector<double> times = time(11, {std::move(preallocated), std::move(pooled)});
    session_.add(name + "preallocated", times[0], "us/step");
    session_.add(name + "pooled 4 MiB temporary", times[1], "us/step");
    session_.add(name + "pooled over preallocated", times[1] / times[0], "times",
                 session_.gpu(at_most(target)));
  }

  bool chained = false;  // by events, for want of one in-order queue

private:
  bench_session& session_;
  const queue queue_;
  const unsigned steps_;
  const array<float> sum_;
  core::marker_ptr latest_;
  std::size_t taken_ = 0;
};

// Allocates 1 KiB on one of the setting's queues and frees it on another, through C.
void allocate_and_free(c_target& calls, std::size_t first, std::size_t last) {
  void* const block = calls.allocate({.bytes = KiB, .stream = static_cast<std::uint16_t>(first)});
  calls.deallocate({.stream = static_cast<std::uint16_t>(last)}, block);
}

// Nanoseconds an operation, with each of `count` queues allocating in turn.
double time_with_queues(const bench_session& s, std::size_t count, bool freed_elsewhere) {
  replay_setting in{s.on, count};
  in.pools = {make_pool(s.on)};
  const as_default_pools for_now{in};
  c_target calls{in};
  const std::size_t operations = s.repeats(200'000) + 2 * count;
  const auto run = [&] {
    for (std::size_t i = 0; i < operations / 2; ++i)
      allocate_and_free(calls, i % count, (i + (freed_elsewhere ? 1 : 0)) % count);
  };
  return race(3, {run})[0] / static_cast<double>(operations);
}

}  // namespace

void bench_step(bench_session& s) {
  constexpr std::size_t count = stepper::count;
  const replay_setting in{s.on, 2};
  const queue& q = in.queues[0];
  const queue& second = in.queues[1];
  const array<float> kept{q, count};

  stepper steps{s, q};
  const auto compare_on = [&](const std::string& name, double target, const queue& on) {
    steps.compare(
        name, target, [&] { steps.step(on, kept.data()); },
        [&] { steps.step(on, array<float>{on, count}.data()); });
  };
  compare_on("", 1.05, q);
  bare_target driver{in};
  const auto bare = [&] {
    void* const temporary = driver.allocate({.bytes = 4 * count});
    steps.step(q, static_cast<float*>(temporary));
    q->drain();
    driver.release(temporary, 4 * count);
  };
  s.add(title_of(s.runtime.allocator_name) + ", wait, free", steps.time(1, {bare})[0], "us/step");

  steps.chained = true;
  const auto on_both = [&](float* temporary) {
    steps.step(q, temporary);
    steps.step(second, temporary);
  };
  steps.compare(
      "two queues: ", 1.2, [&] { on_both(kept.data()); },
      [&] {
        const array<float> temporary{q, count};
        engine::used_on(*second, temporary.data());
        on_both(temporary.data());
      });
  if (const queue unordered = s.runtime.out_of_order_queue(s.on))
    compare_on("out of order: ", 1.5, unordered);
}

void bench_paths(bench_session& s) {
  replay_setting in{s.on, 2};
  const queue unordered = s.runtime.out_of_order_queue(s.on);
  if (unordered) in.queues.push_back(unordered);
  c_target calls{in};
  const unsigned pairs = s.repeats(100'000);
  const auto pairs_on = [&](std::size_t first, std::size_t last) -> std::function<void()> {
    return [&, first, last] {
      for (unsigned i = 0; i < pairs; ++i) allocate_and_free(calls, first, last);
    };
  };

  std::vector ways{pairs_on(0, 0), pairs_on(0, 1)};
  if (unordered) ways.push_back(pairs_on(2, 2));
  const auto times = race(s.repeats(21), ways);
  s.add("allocate and free", times[0] / pairs, "ns/pair");
  s.add("freed on another queue, over it", times[1] / times[0], "times", at_most(3));
  if (unordered)
    s.add("on an out-of-order queue, over it", times[2] / times[0], "times", at_most(1.5));
}

// Each beside the engine's own call, with no interface around it.
void bench_interfaces(bench_session& s) {
  constexpr float value = 1.5F;
  const queue q = make_queue(s.on);
  cistern_queue_s handle{q};
  const auto succeed = [](cistern_status status) {
    if (status != CISTERN_SUCCESS) throw operation_failed{cistern_last_error(), status};
  };
  std::vector<interface> ways = s.runtime.cpp_interfaces(q);
  ways.insert(
      ways.begin(),
      {{"the engine",
        [&](std::size_t bytes, unsigned times) {
          for (unsigned i = 0; i < times; ++i)
            engine::deallocate(*q,
                               engine::allocate(engine::pool_of(*q, kind::device), *q, bytes, {}));
        },
        [&](float* from, float* to, std::size_t count) {
          engine::copy(*q, {{from, 4 * count}, {to, 4 * count}}, nullptr, engine::completion::all);
        },
        [&](float* to, std::size_t count) {
          engine::fill(*q, {to, 4 * count}, std::as_bytes(std::span{&value, 1}), nullptr)
              .last->wait();
        }},
       {"C",
        [&](std::size_t bytes, unsigned times) {
          for (void* block = nullptr; times-- != 0; succeed(cistern_deallocate(&handle, block)))
            succeed(cistern_allocate(&handle, CISTERN_KIND_DEVICE, bytes, &block));
        },
        [&](float* from, float* to, std::size_t count) {
          succeed(cistern_copy(&handle, from, to, 4 * count));
        },
        [&](float* to, std::size_t count) {
          succeed(cistern_fill(&handle, to, count, &value, sizeof value));
          succeed(cistern_synchronize(&handle));
        }}});

  const auto compare = [&](const std::string& name, auto member, unsigned calls,
                           auto... arguments) {
    std::vector<std::string> names;
    std::vector<std::function<void()>> runs;
    for (const interface& way : ways) {
      if (!(way.*member)) continue;
      names.push_back(way.name);
      runs.emplace_back([&] { (way.*member)(arguments...); });
    }
    const auto times = race(s.repeats(21), runs);
    s.add(name + " in " + names[0], times[0] / calls, "ns");
    for (std::size_t i = 1; i < times.size(); ++i)
      s.add("the same through " + names[i], times[i] / times[0], "times", at_most(3));
  };
  for (const std::size_t bytes : {KiB, s.quick ? MiB : 64 * MiB}) {
    const std::string size = core::format_size(bytes);
    const unsigned pairs = s.repeats(bytes == KiB ? 20'000 : 1000);
    const array<float> from{q, bytes / 4};
    const array<float> to{q, bytes / 4};
    compare("allocating and freeing " + size, &interface::allocate_and_free, pairs, bytes, pairs);
    compare("filling " + size, &interface::fill, 1, from.data(), from.size());
    compare("copying " + size, &interface::copy, 1, from.data(), to.data(), to.size());
    require_right_data(to.get(to.size() - 1) == value, "the interfaces");
  }
}

void bench_queues(bench_session& s) {
  for (const bool elsewhere : {false, true}) {
    const std::string how = elsewhere ? ", freed on another" : "";
    const double few = s.add("8 queues" + how, time_with_queues(s, 8, elsewhere), "ns/operation");
    const std::size_t many = s.quick ? 32 : 512;
    s.add(fmt::format("{} queues{}, over 8", many, how), time_with_queues(s, many, elsewhere) / few,
          "times");
  }
}

}  // namespace cistern::cli
