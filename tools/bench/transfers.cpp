// How fast copies, fills and files are, each beside the bare call and timed to completion.
#include <fcntl.h>

#include <array>
#include <deque>
#include <fstream>

#include "base/file_descriptor.hpp"
#include "base/finally.hpp"
#include "bench/arrays.hpp"

namespace cistern::cli {
namespace {

double gigabytes_per_second(std::size_t bytes, double nanoseconds) {
  return static_cast<double>(bytes) / nanoseconds;
}

template <std::size_t Size>
void measure_fill(bench_session& s, std::size_t bytes) {
  using value = std::array<std::uint32_t, Size / 4>;
  const queue q = make_queue(s.on);
  const array<value> values{q, bytes / Size};
  const auto clear = [&] { s.runtime.clear(*q, values.data(), bytes / Size * Size); };
  value pattern{};
  std::iota(pattern.begin(), pattern.end(), 0x01020304U);

  const auto times =
      race(s.repeats(s.on_gpu() ? 101 : 5), {[&] { values.fill(pattern)->wait(); }, clear});
  const std::string name = format_size(bytes) + " of " + std::to_string(Size) + "-byte values";
  s.add(name, gigabytes_per_second(bytes, times[0]), "GB/s");
  s.add(name + " against memset", 100 * times[1] / times[0], "%", s.gpu(at_least(92)));

  clear();
  values.fill(pattern);
  require_right_data(values.to_vector() == std::vector<value>(values.size(), pattern), "a fill");
}

}  // namespace

void bench_bandwidth(bench_session& s) {
  struct goal {
    std::size_t bytes;
    double up;
    double down;
  };
  const std::size_t scale = s.quick ? 128 : 1;
  arrays a{s.on, GiB / scale};
  for (const goal g : {goal{GiB, 4.5, 3}, goal{32 * MiB, 4, 2}}) {
    const std::size_t bytes = g.bytes / scale;
    const auto measure = [&](const std::string& name, auto contenders, const auto& from_pinned,
                             double target) {
      contenders.push_back(from_pinned[1]);
      const auto times = race(s.repeats(g.bytes == GiB ? 7 : 41), contenders);
      s.add(name, gigabytes_per_second(bytes, times[0]), "GB/s");
      s.add(name + " by " + s.runtime.copy_name, gigabytes_per_second(bytes, times[1]), "GB/s");
      s.add(name + " over " + s.runtime.copy_name, times[1] / times[0], "times",
            s.gpu(at_least(target)));
      s.add(name + " against pinned", 100 * times[2] / times[0], "%");
    };
    const std::size_t count = bytes / 8;
    measure(format_size(bytes) + " upload", a.both_ways(a.original, a.first, count),
            a.both_ways(a.pinned, a.first, count), g.up);
    measure(format_size(bytes) + " download", a.both_ways(a.first, a.pageable, count),
            a.both_ways(a.first, a.pinned, count), g.down);
    a.verify_round_trip(count);
  }
}

// How much of its allowance, the greater of 10% and 1 us, the worst size on each route uses up.
void bench_overhead(bench_session& s) {
  const std::size_t largest = s.quick ? 2 * MiB : GiB;
  arrays a{s.on, largest};
  const auto route = [&](const std::string& name, auto& from, auto& to) {
    double worst = -std::numeric_limits<double>::infinity();
    std::size_t worst_size = 0;
    for (std::size_t bytes = 8; bytes <= largest;
         bytes *= bytes < 256 * KiB || bytes >= 16 * MiB ? 8 : 2) {
      const auto rounds = static_cast<unsigned>(std::clamp<std::size_t>(GiB / bytes, 9, 1001));
      const auto times = race(s.repeats(rounds), a.both_ways(from, to, bytes / 8));
      const double used = (times[0] - times[1]) / std::max(times[1] / 10, 1000.0);
      if (used > worst) std::tie(worst, worst_size) = std::pair{used, bytes};
    }
    s.add(name + ", worst at " + format_size(worst_size), 100 * worst, "% of allowance",
          at_most(100));
  };
  route("pageable to device", a.original, a.first);
  route("device to pageable", a.first, a.pageable);
  route("pinned to device", a.pinned, a.first);
  route("device to pinned", a.first, a.pinned);
  route("device to device", a.first, a.second);
  for (std::size_t count = 1; count <= largest / 8; count *= 8) a.verify_round_trip(count);
}

// The file is in the folder that TMPDIR names.
void bench_files(bench_session& s) {
  const std::size_t bytes = s.quick ? 2 * MiB : 2 * GiB;
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("cistern-bench-{}", getpid());
  const auto remove_file = [&] { unlink(path.c_str()); };
  const core::finally tidy{remove_file};
  const queue q = make_queue(s.on);
  const array<char> block{q, bytes};
  const auto rate = [](std::size_t size, const auto& run) {
    return gigabytes_per_second(size, core::nanoseconds_for(run));
  };
  const auto ours = [&](core::direction way, std::size_t size) {
    return rate(size, [&] { engine::transfer_file(*q, {way, part_of(block, size), path, 0}); });
  };
  const auto length = static_cast<std::streamsize>(bytes);
  const std::string name = "a file of " + format_size(bytes);

  block.fill('x')->wait();
  const double plain_write = rate(bytes, [&] {
    std::vector<char> values(bytes);
    s.runtime.copy(*q, values.data(), block.data(), bytes, true);
    std::ofstream{path, std::ios::binary}.write(values.data(), length);
  });
  const double write =
      s.add("writing " + name, take_turns(1, {[&] {
                                            remove_file();
                                            return ours(core::direction::download, bytes);
                                          }})[0],
            "GB/s");
  s.add("the same over a vector and write", write / plain_write, "times", s.gpu(at_least(2.5)));

  const double plain_read = rate(bytes, [&] {
    std::vector<char> values(bytes);
    std::ifstream{path, std::ios::binary}.read(values.data(), length);
    s.runtime.copy(*q, block.data(), values.data(), bytes, true);
  });
  block.fill('y')->wait();
  const array<char> pinned{q, bytes / 8, kind::pinned};
  const auto rates = take_turns(
      s.repeats(5), {[&] {
                       return rate(pinned.size(), [&] {
                         s.runtime.copy(*q, block.data(), pinned.data(), pinned.size(), true);
                       });
                     },
                     [&] { return ours(core::direction::upload, bytes); }});
  require_right_data(block.get(bytes / 2) == 'x' && block.get(bytes - 1) == 'x', name);
  s.add("reading it from the cache", rates[1], "GB/s");
  s.add("the same over read and a vector", rates[1] / plain_read, "times");
  s.add("the same against pinned", 100 * rates[1] / rates[0], "%", s.gpu(at_least(65)));

  const std::size_t part = bytes / 8;
  std::filesystem::resize_file(path, part);
  const core::file_descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  const auto evict = [&] {
    fdatasync(file.get());
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  };
  const auto as_dd = [&] {
    std::vector<char> buffer(MiB);
    for (off_t at = 0; pread(file.get(), buffer.data(), MiB, at) > 0;) at += MiB;
  };
  const auto uncached = take_turns(1, {[&] { return evict(), ours(core::direction::upload, part); },
                                       [&] { return evict(), rate(part, as_dd); }});
  s.add("reading " + format_size(part) + " that is not cached", uncached[0], "GB/s");
  s.add("the same over reading it as dd bs=1M does", uncached[0] / uncached[1], "times");
}

void bench_fill(bench_session& s) {
  const std::size_t bytes = s.quick ? 2 * MiB : 256 * MiB;
  measure_fill<8>(s, bytes);
  measure_fill<12>(s, bytes);
  measure_fill<32>(s, bytes);
}

// Each piece goes to a block of its own.
void bench_batch(bench_session& s) {
  constexpr std::size_t pieces = 1000;
  constexpr std::size_t words = KiB / 8;
  arrays a{s.on, pieces * KiB};
  std::deque<array<std::uint64_t>> blocks;
  std::vector<engine::piece> uploads;
  std::vector<engine::piece> downloads;
  for (std::size_t i = 0; i < pieces; ++i) {
    const auto& block = blocks.emplace_back(a.q, words);
    block.fill(0);
    uploads.push_back({part_of(a.original, words, i * words), block});
    downloads.push_back({block, part_of(a.pageable, words, i * words)});
  }
  const auto batched = [&](bool up) {
    engine::copy_batch(*a.q, up ? uploads : downloads, nullptr).last->wait();
  };
  batched(true);
  batched(false);
  require_right_data(a.pageable == a.original, "a batch");

  for (const bool up : {true, false}) {
    const auto one_by_one = [&] {
      for (std::size_t i = 0; i < pieces; ++i) {
        std::uint64_t* const host = &a.original[i * words];
        s.runtime.copy(*a.q, up ? blocks[i].data() : host, up ? host : blocks[i].data(), KiB,
                       false);
      }
      a.q->synchronize();
    };
    const auto times = race(s.repeats(41), {[&] { batched(up); }, one_by_one});
    const std::string name = up ? "1,000 uploads of 1 KiB" : "1,000 downloads of 1 KiB";
    s.add(name, times[0] / 1000, "us");
    s.add(name + ", one by one over batched", times[1] / times[0], "times",
          up ? s.gpu(at_least(20)) : std::nullopt);
  }
}

}  // namespace cistern::cli
