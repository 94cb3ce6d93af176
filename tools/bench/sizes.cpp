// Transfers at the sizes, in the shapes and at the moments that programs use.
#include <thread>

#include "base/finally.hpp"
#include "bench/arrays.hpp"
#include "rig/delay.hpp"

namespace cistern::cli {
namespace {

std::optional<bound> target_over_pinned(const bench_session& s, std::size_t bytes) {
  if (bytes == 64 * KiB) return s.gpu(at_most(1.4));
  return bytes < MiB ? std::nullopt : s.gpu(at_most(bytes <= 8 * MiB ? 2 : 1.2));
}

// Ours, the bare runtime's, and the runtime's from pinned memory.
std::vector<std::function<void()>> three_ways(arrays& a, bool up, std::size_t bytes) {
  const std::size_t count = bytes / 8;
  auto ways =
      up ? a.both_ways(a.original, a.first, count) : a.both_ways(a.first, a.pageable, count);
  ways.push_back(
      (up ? a.both_ways(a.pinned, a.first, count) : a.both_ways(a.first, a.pinned, count))[1]);
  return ways;
}

void compare_copies(bench_session& s, arrays& a, bool up, std::size_t bytes) {
  const auto rounds = static_cast<unsigned>(std::clamp<std::size_t>(256 * MiB / bytes, 3, 201));
  const auto times = race(s.repeats(rounds), three_ways(a, up, bytes));
  const std::string name = fmt::format("{} {}", format_size(bytes), up ? "up" : "down");
  s.add(name, times[0] / 1000, "us");
  s.add(name + " over " + a.runtime.copy_name, times[0] / times[1], "times", s.gpu(at_most(1.03)));
  s.add(name + " over pinned", times[0] / times[2], "times", target_over_pinned(s, bytes));
}

}  // namespace

// What happens once is timed once, after the runtime has done the like itself.
void bench_first(bench_session& s) {
  const auto milliseconds = [](const auto& run) { return core::nanoseconds_for(run) / 1e6; };
  const queue q = make_queue(s.on);
  const std::vector<std::uint64_t> sent(MiB, 1);
  const array<std::uint64_t> block{q, MiB};
  const auto bare = [&] { s.runtime.copy(*q, block.data(), sent.data(), 8 * MiB, true); };
  bare();
  bare();
  const double upload = milliseconds([&] { copy(*q, part_of(sent, MiB), block); });
  s.add("the first 8 MiB upload", upload, "ms");
  s.add(fmt::format("the same over {}", s.runtime.copy_name), upload / milliseconds(bare), "times",
        s.gpu(at_most(1.3)));

  s.runtime.clear(*q, block.data(), 8 * MiB);
  s.add("the first fill, of 8 MiB", milliseconds([&] { block.fill(258)->wait(); }), "ms",
        s.on.is_cpu ? std::optional{at_most(5)} : std::nullopt);
  require_right_data(block.get(MiB - 1) == 258, "the first fill");

  const std::size_t bytes = s.quick ? 4 * MiB : GiB;
  core::memory_source& driver = q->home->api.source(kind::pinned);
  const auto from_driver = [&] {
    core::address start = 0;
    const double took = milliseconds([&] { start = driver.allocate(bytes, core::granule); });
    if (start == 0) throw out_of_memory{"out of memory: the driver cannot pin the peer's block"};
    driver.release({start, bytes});
    return took;
  };
  const auto from_new_pool = [&] {
    const auto pool = make_pool(s.on, {}, kind::pinned);
    std::optional<array<std::byte>> pinned;
    return milliseconds([&] { pinned.emplace(q, *pool, bytes); });
  };
  const double pinning = s.add("a first " + format_size(bytes) + " pinned", from_new_pool(), "ms");
  s.add("the driver's own, over it", from_driver() / pinning, "times", s.gpu(at_least(5)));

  const array<std::uint64_t> large{q, bytes / 4 / 8};
  large.fill(3)->wait();
  const auto into_new = [&](auto make) {
    return [&, make] {
      std::vector<std::uint64_t> values;
      const double took = milliseconds([&] { values = make(); });
      require_right_data(values.front() == 3 && values.back() == 3, "a new vector");
      return took;
    };
  };
  const auto times =
      take_turns(s.repeats(3), {into_new([&] { return large.to_vector(); }), into_new([&] {
                                  std::vector<std::uint64_t> values(large.size());
                                  s.runtime.copy(*q, values.data(), large.data(), bytes / 4, true);
                                  return values;
                                })});
  s.add("to_vector of " + format_size(bytes / 4), times[0], "ms");
  s.add(fmt::format("a new vector and {}, over it", s.runtime.copy_name), times[1] / times[0],
        "times", s.gpu(at_least(4)));
}

void bench_small(bench_session& s) {
  arrays a{s.on, MiB};
  const auto word = make_device_word(*a.q);
  const kernels::spin busy = delay(*a.q, std::chrono::microseconds{500}, word.get());
  const auto behind_a_kernel = [&](const std::function<void()>& upload) {
    return [&, upload] {
      a.runtime.launch(*a.q, busy);
      const double took = core::nanoseconds_for(upload);
      a.q->drain();
      return took / 1000;
    };
  };
  for (const std::size_t bytes : {KiB, 64 * KiB}) {
    const auto times = take_turns(s.repeats(201), {behind_a_kernel([&] {
                                                     copy(*a.q, part_of(a.original, bytes / 8),
                                                          part_of(a.first, bytes / 8));
                                                   }),
                                                   behind_a_kernel(three_ways(a, true, bytes)[1])});
    const std::string name = format_size(bytes) + " up behind a kernel, the host's time";
    s.add(name, times[0], "us", s.gpu(at_most(10)));
    s.add(fmt::format("the same for {} and a wait", a.runtime.copy_name), times[1], "us");
  }

  for (const bool up : {true, false}) {
    for (std::size_t bytes = 16 * KiB; bytes <= MiB; bytes *= 2) compare_copies(s, a, up, bytes);
  }
  a.verify_round_trip(64 * KiB / 8);
}

void bench_sizes(bench_session& s) {
  const std::size_t largest = s.quick ? 2 * MiB : GiB;
  arrays a{s.on, largest};
  for (const bool up : {true, false}) {
    for (std::size_t bytes = 2 * MiB; bytes <= largest; bytes *= 2) compare_copies(s, a, up, bytes);
  }
  a.verify_round_trip(largest / 8);

  // The copying threads are asleep by then.
  for (const std::size_t bytes : {std::min(largest, MiB), std::min(largest, 8 * MiB)}) {
    std::vector<std::function<double()>> after_a_pause;
    for (const auto& way : three_ways(a, true, bytes)) {
      after_a_pause.emplace_back([way] {
        std::this_thread::sleep_for(std::chrono::milliseconds{4});
        return core::nanoseconds_for(way);
      });
    }
    const auto times = take_turns(s.repeats(21), after_a_pause);
    s.add(format_size(bytes) + " up after a pause, over " + a.runtime.copy_name,
          times[0] / times[1], "times");
    s.add(format_size(bytes) + " up after a pause, over pinned", times[0] / times[2], "times");
  }
}

void bench_background(bench_session& s) {
  const std::size_t bytes = s.quick ? MiB : 64 * MiB;
  arrays a{s.on, bytes};
  std::vector<engine::piece> pieces(256);
  const std::size_t each = a.original.size() / pieces.size();
  for (std::size_t i = 0; i < pieces.size(); ++i)
    pieces[i] = {part_of(a.original, each, i * each), part_of(a.first, each, i * each)};

  const auto measure = [&](const std::string& name, std::span<const engine::piece> what) {
    std::vector<double> shares;
    for (unsigned round = 0; round < s.repeats(21); ++round) {
      std::future<void> running;
      const double call =
          core::nanoseconds_for([&] { running = engine::copy_in_background(*a.q, what, nullptr); });
      shares.push_back(100 * call / (call + core::nanoseconds_for([&] { running.get(); })));
    }
    s.add(name + ": time in the call", core::median(shares), "%", at_most(5));
    require_right_data(a.first.to_vector() == a.original, name);
    a.first.fill(0)->wait();
  };
  const engine::piece whole{part_of(a.original, a.original.size()), a.first};
  measure(format_size(bytes) + " in the background", {&whole, 1});
  measure("the same as a batch of 256", pieces);

  const void* const pinned = engine::pin(*a.q, whole.from);
  const core::finally unpin{[&] { engine::unpin(*a.q, pinned); }};
  const auto times =
      race(s.repeats(21), {three_ways(a, true, MiB)[0], three_ways(a, true, MiB)[2]});
  s.add("1 MiB up under a scoped_pin, over pinned", times[0] / times[1], "times");
}

// Rows of 256 bytes, 512 apart at both ends.
void bench_strided(bench_session& s) {
  constexpr layout spread{.row_pitch = 64};
  arrays a{s.on, s.quick ? 2 * MiB : 64 * MiB};
  for (const std::size_t bytes : {std::size_t{256 * KiB}, 4 * MiB, 32 * MiB}) {
    if (2 * bytes > 8 * a.original.size()) continue;
    const auto route = [&](const char* name, auto& from, auto& to) {
      const engine::box_piece rows{
          part_of(from, from.size()), spread, part_of(to, to.size()), spread, {32, bytes / 256}, 8};
      const auto strided = [&] { engine::copy_box(*a.q, rows, nullptr, engine::completion::all); };
      const auto times = race(s.repeats(41), {strided, a.both_ways(from, to, bytes / 8)[0]});
      s.add(fmt::format("{}, {}, over contiguous", format_size(bytes), name), times[0] / times[1],
            "times", s.gpu(at_most(1.3)));
    };
    route("pinned to device", a.pinned, a.first);
    route("device to pinned", a.first, a.pinned);
    route("pageable to device", a.original, a.first);
    route("device to device", a.first, a.second);
    route("device to pageable", a.second, a.pageable);
    require_right_data(a.pageable[bytes / 4 - 33] == a.original[bytes / 4 - 33], "a strided copy");
  }
}

}  // namespace cistern::cli
