#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <mutex>

#include "base/size.hpp"
#include "engine/transfer/staging.hpp"

namespace cistern::core {

// Whether staging a copy of middling size beats the runtime's own depends on the machine, and on
// whether the program's copies come so close together that the threads are still awake. So for each
// size and direction, both routes get a few turns now and then. Thread-safe.
class route_timer {
public:
  static constexpr std::size_t always_staged = 4 * MiB;

  struct turn {
    bool staged;
    double* time = nullptr;  // where to report it, in a trial
  };

  // For fewer bytes than that. A program that makes few copies never pays for pinning a ring.
  turn next(direction way, std::size_t bytes) {
    const std::lock_guard lock{mutex_};
    history& h = sizes_[static_cast<std::size_t>(way)][std::bit_width(bytes)];
    const std::size_t n = h.copies++ % period;
    if (n < 2 * trials) return {n >= trials, &h.times[n / trials][n % trials]};
    if (n == 2 * trials) h.staged = middle(h.times[1]) < 0.95 * middle(h.times[0]);
    return {h.staged};
  }

  void report(double* time, std::size_t bytes, std::chrono::duration<double> took) {
    const std::lock_guard lock{mutex_};
    *time = took.count() / static_cast<double>(bytes);
  }

private:
  static constexpr std::size_t trials = 5;
  static constexpr std::size_t period = 1024;

  struct history {
    std::size_t copies = 0;
    bool staged = false;
    std::array<std::array<double, trials>, 2> times{};  // for each byte: direct, staged
  };

  static double middle(std::array<double, trials> times) {
    std::ranges::sort(times);
    return times[trials / 2];
  }

  std::mutex mutex_;
  std::array<std::array<history, std::bit_width(always_staged)>, 2> sizes_{};
};

}  // namespace cistern::core
