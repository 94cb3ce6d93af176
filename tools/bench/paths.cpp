// The ordinary ways to use the pool, each over the plain case.
#include "base/size.hpp"
#include "base/text.hpp"
#include "bench/bench.hpp"
#include "replay/peers.hpp"

namespace cistern::cli {
namespace {

// Kept for good: some runtimes cannot drop such a queue soon after its work.
const queue& out_of_order_queue(const device& on) {
  static const auto* const kept = new queue{sycl::queue{on.sycl_context(), on.sycl_device()}};
  return *kept;
}

// Steps that add 1 to every element of a sum, by way of a temporary.
class stepper {
public:
  static constexpr std::size_t count = core::MiB;  // floats: 4 MiB

  stepper(bench_session& s, const queue& q)
      : session_{s}, steps_{s.repeats(s.on_gpu() ? 2000 : 100)}, sum_{q, count, 0.0F} {
    q.wait();
  }

  void step(const queue& q, float* temporary) {
    const auto kernel = [temporary, sum = sum_.data()](sycl::id<1> i) {
      temporary[i] = sum[i] + 1;
      sum[i] = temporary[i];
    };
    sycl::queue& on = q.sycl_queue();
    latest_ = chained ? on.parallel_for(sycl::range<1>{count}, latest_, kernel)
                      : on.parallel_for(sycl::range<1>{count}, kernel);
    ++taken_;
  }

  // Microseconds a step, for each way to take one.
  std::vector<double> time(unsigned rounds, const std::vector<std::function<void()>>& ways) {
    std::vector<std::function<void()>> runs;
    runs.reserve(ways.size());
    for (const auto& way : ways) {
      runs.emplace_back([&] {
        for (unsigned i = 0; i < steps_; ++i) way();
        latest_.wait();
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
  const unsigned steps_;
  buffer<float> sum_;
  sycl::event latest_;
  std::size_t taken_ = 0;
};

std::function<void()> repeated(unsigned times, auto once) {
  return [=] {
    for (unsigned i = 0; i < times; ++i) once();
  };
}

// Nanoseconds an operation, with each of `count` queues allocating in turn.
double time_with_queues(const bench_session& s, std::size_t count, bool freed_elsewhere) {
  const stream_queues queues{s.on, count};
  const pool shared{s.on};
  const std::size_t operations = s.repeats(200'000) + 2 * count;
  const auto run = [&] {
    for (std::size_t i = 0; i < operations / 2; ++i) {
      void* const block = shared.allocate<std::byte>(queues[i % count], core::KiB);
      shared.deallocate(queues[(i + (freed_elsewhere ? 1 : 0)) % count], block);
    }
  };
  return race(3, {run})[0] / static_cast<double>(operations);
}

}  // namespace

void bench_step(bench_session& s) {
  constexpr std::size_t count = stepper::count;
  const queue q{s.on};
  const queue second{s.on};
  const queue& unordered = out_of_order_queue(s.on);
  buffer<float> kept{q, count};
  stepper steps{s, q};

  steps.compare(
      "", 1.05, [&] { steps.step(q, kept.data()); },
      [&] { steps.step(q, buffer<float>{q, count}.data()); });
  const auto bare = [&] {
    auto* const temporary = static_cast<float*>(
        require_block(sycl::malloc_device<float>(count, q.sycl_queue()), {.bytes = count}));
    steps.step(q, temporary);
    q.wait();
    sycl::free(temporary, q.sycl_queue());
  };
  s.add("malloc_device, wait, free", steps.time(1, {bare})[0], "us/step");

  steps.chained = true;
  steps.compare(
      "out of order: ", 1.5, [&] { steps.step(unordered, kept.data()); },
      [&] { steps.step(unordered, buffer<float>{unordered, count}.data()); });
  const auto on_both = [&](float* temporary) {
    steps.step(q, temporary);
    steps.step(second, temporary);
  };
  steps.compare(
      "two queues: ", 1.2, [&] { on_both(kept.data()); },
      [&] {
        buffer<float> temporary{q, count};
        temporary.used_on(second);
        on_both(temporary.data());
      });
}

void bench_paths(bench_session& s) {
  const queue q{s.on};
  const queue other{s.on};
  const queue& unordered = out_of_order_queue(s.on);
  const unsigned pairs = s.repeats(100'000);
  const auto pair_on = [&](const queue& first, const queue& last) {
    return repeated(pairs, [&] { deallocate(last, allocate<float>(first, 256)); });
  };
  const auto times = race(
      s.repeats(21), {pair_on(q, q), repeated(pairs, [&] { const buffer<float> made{q, 256}; }),
                      pair_on(unordered, unordered), pair_on(q, other)});
  s.add("allocate and free", times[0] / pairs, "ns/pair");
  s.add("a buffer made and dropped, over it", times[1] / times[0], "times", at_most(1.5));
  s.add("on an out-of-order queue, over it", times[2] / times[0], "times", at_most(1.5));
  s.add("freed on another queue, over it", times[3] / times[0], "times", at_most(3));
}

void bench_queues(bench_session& s) {
  for (const bool elsewhere : {false, true}) {
    const std::string how = elsewhere ? ", freed on another" : "";
    const double few = s.add("8 queues" + how, time_with_queues(s, 8, elsewhere), "ns/operation");
    for (const std::size_t count :
         s.quick ? std::vector<std::size_t>{32} : std::vector<std::size_t>{512, 4096})
      s.add(fmt::format("{} queues{}, over 8", count, how),
            time_with_queues(s, count, elsewhere) / few, "times", at_most(4));
  }
}

}  // namespace cistern::cli
