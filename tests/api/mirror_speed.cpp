// Usage: mirror_speed [ELEMENTS]
//
// Times a step of y += x on raw pointers, on a mirrored_buffer and on a sycl::buffer. It does so
// with the data left on the device, and with a read on the host after each step.
#include <cistern/mirrored_buffer.hpp>

#include <array>
#include <chrono>
#include <cstdio>

namespace {

using steady = std::chrono::steady_clock;

// Each way has the same two functions. `read` gives the last of the first `count` elements of y.
struct on_pointers {
  void step() const {
    q.parallel_for(sycl::range{n}, [x = x, y = y](sycl::id<1> i) { y[i] += x[i]; });
  }
  [[nodiscard]] int read(std::size_t count) const {
    q.copy(y, host, count).wait();
    return host[count - 1];
  }

  sycl::queue& q;
  std::size_t n;
  const int* x;
  int* y;
  int* host;
};

struct on_mirrors {
  void step() {
    q.parallel_for(sycl::range{x.size()},
                   [x = x.read(q), y = y.write(q)](sycl::id<1> i) { y[i] += x[i]; });
  }
  int read(std::size_t count) { return y.host_read(0, count)[count - 1]; }

  sycl::queue& q;
  cistern::mirrored_buffer<int> x;
  cistern::mirrored_buffer<int> y;
};

struct on_accessors {
  void step() {
    q.submit([&](sycl::handler& group) {
      const sycl::accessor in{x, group, sycl::read_only};
      const sycl::accessor out{y, group, sycl::read_write};
      group.parallel_for(x.get_range(), [=](sycl::id<1> i) { out[i] += in[i]; });
    });
  }
  int read(std::size_t count) {
    return sycl::host_accessor{y, sycl::range{count}, sycl::read_only}[count - 1];
  }

  sycl::queue& q;
  sycl::buffer<int> x;
  sycl::buffer<int> y;
};

// Microseconds for a step, over about 20 ms. It reads `count` elements after each, unless that is
// 0.
template <class Way>
double time_steps(Way& way, std::size_t count) {
  int expected = way.read(1);
  bool right = true;
  int steps = 0;
  const steady::time_point start = steady::now();
  do {
    for (int i = 0; i < 100; ++i, ++steps) {
      way.step();
      ++expected;
      if (count != 0) right = way.read(count) == expected && right;
    }
    way.q.wait();
  } while (steady::now() - start < std::chrono::milliseconds{20});
  const std::chrono::duration<double, std::micro> took = steady::now() - start;
  if (!right || way.read(1) != expected) throw std::runtime_error{"a step gave a wrong result"};
  return took.count() / steps;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t n = argc > 1 ? std::stoul(argv[1]) : 65536;
  if (n == 0) throw std::invalid_argument{"give at least one element"};
  const cistern::queue q{cistern::device{}};
  std::vector<int> ones(n, 1);
  std::vector<int> zeros(n, 0);
  const cistern::buffer<int> x{q, ones};
  cistern::buffer<int> y{q, zeros};
  cistern::buffer<int, cistern::kind::pinned> host{q, n};
  on_pointers pointers{q, n, x.data(), y.data(), host.data()};
  on_mirrors mirrors{q, {q, ones}, {q, zeros}};
  on_accessors accessors{q, {ones.begin(), ones.end()}, {zeros.begin(), zeros.end()}};

  std::printf("%s, %zu elements; median microseconds for a step\n%-12s %9s %9s %13s %12s %14s\n",
              q.get_device().info().name.c_str(), n, "host reads", "pointers", "mirror",
              "sycl::buffer", "mirror/ptr", "buffer/mirror");
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, n}) {
    constexpr std::size_t rounds = 9;
    std::array<std::array<double, rounds>, 3> times{};
    for (std::size_t round = 0; round < rounds; ++round) {
      times[0][round] = time_steps(pointers, count);
      times[1][round] = time_steps(mirrors, count);
      times[2][round] = time_steps(accessors, count);
    }
    for (auto& way : times) std::ranges::sort(way);
    const auto median = [&](std::size_t way) { return times[way][rounds / 2]; };
    std::printf("%-12zu %9.2f %9.2f %13.2f %12.3f %14.2f\n", count, median(0), median(1), median(2),
                median(1) / median(0), median(2) / median(1));
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "mirror_speed: %s\n", failure.what());
  return 1;
}
