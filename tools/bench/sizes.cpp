// Pageable copies at the sizes and in the shapes that programs use.
#include <thread>

#include "base/finally.hpp"
#include "bench/arrays.hpp"

namespace cistern::cli {
namespace {

std::optional<bound> target_over_pinned(const bench_session& s, std::size_t bytes) {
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

}  // namespace

void bench_sizes(bench_session& s) {
  const std::size_t largest = s.quick ? MiB : GiB;
  arrays a{s.on, largest};
  for (const bool up : {true, false}) {
    for (std::size_t bytes = 64 * KiB; bytes <= largest; bytes *= 2) {
      const auto rounds = static_cast<unsigned>(std::clamp<std::size_t>(256 * MiB / bytes, 3, 201));
      const auto times = race(s.repeats(rounds), three_ways(a, up, bytes));
      const std::string name = fmt::format("{} {}", format_size(bytes), up ? "up" : "down");
      s.add(name, times[0] / 1000, "us");
      s.add(name + " over " + a.runtime.copy_name, times[0] / times[1], "times",
            s.gpu(at_most(1.03)));
      s.add(name + " over pinned", times[0] / times[2], "times", target_over_pinned(s, bytes));
    }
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
