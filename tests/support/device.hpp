#pragma once

#include <gtest/gtest.h>
#include <cistern/cistern.hpp>

#include <array>
#include <chrono>
#include <functional>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "support/expect_error.hpp"

#if defined(__ADAPTIVECPP__) || defined(__ACPP__)
#define CISTERN_TEST_ADAPTIVECPP
#endif

namespace cistern {

using namespace std::chrono_literals;

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;

#ifdef CISTERN_TEST_ADAPTIVECPP
inline constexpr bool is_adaptivecpp = true;
#else
inline constexpr bool is_adaptivecpp = false;
#endif

inline bool on_gpu() { return device{}.info().type == "gpu"; }
inline bool variable_is_set(const char* name) { return std::getenv(name) != nullptr; }

// For tests of reuse, which must not depend on how the environment sets up the default pools.
inline pool plain_pool(kind memory = kind::device, budget limit = {}) {
  return pool{
      device{},
      memory,
      {.budget = std::move(limit), .backing = backing::slabs, .caching = true, .check = false}};
}

inline queue out_of_order_queue() {
  return queue{sycl::queue{device{}.sycl_context(), device{}.sycl_device()}};
}

inline sycl::queue queue_in_own_context() {
  const sycl::device d = device{}.sycl_device();
  return sycl::queue{sycl::context{d}, d, sycl::property::queue::in_order{}};
}

inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

// These are the caller's own kernels: Cistern is told nothing of them.
inline sycl::event write(const queue& q, int* to, std::size_t count, int value,
                         const event_list& after = {}) {
  return q.sycl_queue().parallel_for(sycl::range<1>{count}, after,
                                     [=](sycl::id<1> i) { to[i] = value; });
}

inline sycl::event transcribe(const queue& q, const int* from, int* to, std::size_t count) {
  return q.sycl_queue().parallel_for(sycl::range<1>{count},
                                     [=](sycl::id<1> i) { to[i] = from[i]; });
}

inline int read(const int* from) {
  int value = 0;
  device{}.default_queue().sycl_queue().memcpy(&value, from, sizeof value).wait();
  return value;
}

// For tests that a call does not block: they fail after this long, and otherwise never wait.
inline constexpr auto until_released = 20s;

// Holds a queue with a spinning kernel, until it is released or its time is up. Work that should
// wait for the queue, but does not, has that long to overtake it.
class stall {
public:
  explicit stall(const queue& q, std::chrono::milliseconds longest = 150ms)
      : flag_{next_flag()},
        done_{q.sycl_queue().single_task([flag = flag_] {
          static_cast<volatile int*>(flag)[1] = 1;
          while (*static_cast<volatile int*>(flag) == 0) {
          }
        })},
        timer_{[this, longest, released = released_.get_future()] {
          released.wait_for(longest);
          __atomic_store_n(flag_, 1, __ATOMIC_SEQ_CST);
        }} {
    if (longest == until_released && !is_adaptivecpp) await_start();
  }
  stall(const stall&) = delete;
  stall& operator=(const stall&) = delete;
  ~stall() {
    released_.set_value();
    timer_.join();
    done_.wait();
  }

  [[nodiscard]] bool holds() const { return __atomic_load_n(flag_, __ATOMIC_SEQ_CST) == 0; }
  [[nodiscard]] const sycl::event& event() const { return done_; }

private:
  // The first word releases the kernel, and the second says that it runs.
  static int* next_flag() {
    static int* const flags = sycl::malloc_host<int>(2048, device{}.sycl_context());
    static std::size_t used = 0;
    int* const pair = flags + 2 * (used++ % 1024);
    pair[0] = pair[1] = 0;
    return pair;
  }

  // On Intel's CPU device a thread that waits for any queue runs commands meanwhile, and would take
  // this kernel if no worker had.
  void await_start() const {
    const auto deadline = std::chrono::steady_clock::now() + 2s;
    while (__atomic_load_n(flag_ + 1, __ATOMIC_SEQ_CST) == 0 &&
           std::chrono::steady_clock::now() < deadline)
      std::this_thread::sleep_for(1ms);
  }

  int* flag_;
  sycl::event done_;
  std::promise<void> released_;
  std::thread timer_;
};

inline bool has_finished(const sycl::event& work) {
  return work.get_info<sycl::info::event::command_execution_status>() ==
         sycl::info::event_command_status::complete;
}

// Only looks, because a wait would start work that the runtime is holding back.
inline bool finishes_unaided(const sycl::event& work) {
  const auto deadline = std::chrono::steady_clock::now() + until_released;
  while (!has_finished(work)) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

// Repeats `step` on two threads, while this one keeps submitting to `q` and waiting for it.
inline void race_with_submissions(const queue& q, const std::function<void()>& step) {
  buffer<int> target{q, 1};
  const auto repeat = [&] {
    for (int i = 0; i < (is_adaptivecpp || on_gpu() ? 1000 : 50'000); ++i) step();
  };
  for (auto& racer :
       std::array{std::async(std::launch::async, repeat), std::async(std::launch::async, repeat)}) {
    do {
      for (int i = 0; i < 16; ++i) write(q, target.data(), 1, i);
      q.sycl_queue().wait();
    } while (racer.wait_for(0s) != std::future_status::ready);
    EXPECT_NO_THROW(racer.get());
  }
}

inline void raise_async_error([[maybe_unused]] const queue& q, const std::string& message) {
#ifdef CISTERN_TEST_ADAPTIVECPP
  hipsycl::rt::application::errors().add(
      hipsycl::rt::make_error(__acpp_here(), hipsycl::rt::error_info{message}));
#else
  q.sycl_queue().submit(
      [&](sycl::handler& group) { group.host_task([=] { throw std::runtime_error{message}; }); });
#endif
}

}  // namespace cistern
