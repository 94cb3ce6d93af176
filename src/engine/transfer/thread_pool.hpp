#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cistern::core {

// The CPUs on which this process may run.
std::size_t usable_cpus();

// Threads that start on first need and keep to the process's CPUs. Waking one takes longer than a
// copy of a megabyte, so they spin for a moment after each job, and only then sleep. One job runs
// at a time.
class thread_pool {
public:
  thread_pool() = default;
  thread_pool(const thread_pool&) = delete;
  thread_pool& operator=(const thread_pool&) = delete;
  ~thread_pool();

  // Calls job(0) on this thread, and job(1) to job(size - 1) on those others that come before it
  // has returned. Then waits for them, and rethrows the first exception.
  void run(std::size_t size, const std::function<void(std::size_t member)>& job);

  // Calls work(0) to work(count - 1), shared out among at most `size` threads.
  void share(std::size_t size, std::size_t count, const std::function<void(std::size_t)>& work);

  // Starts waking the threads for a job of this size. Any thread may call it, at any time.
  void wake(std::size_t size);

private:
  // The latest job's number, and below it how many more threads may join that job.
  static constexpr unsigned vacancy_bits = 16;
  static constexpr std::uint64_t vacancy_mask = (std::uint64_t{1} << vacancy_bits) - 1;

  void serve();
  bool sleep(const std::function<bool()>& has_work);
  void attempt(std::size_t member);

  alignas(64) std::atomic<std::uint64_t> offer_{0};
  const std::function<void(std::size_t)>* job_ = nullptr;
  alignas(64) std::atomic<std::size_t> finished_{0};
  std::atomic<std::size_t> awake_{0};  // or on the way there

  std::mutex mutex_;
  std::condition_variable called_;
  std::size_t asleep_ = 0;
  std::size_t to_wake_ = 0;
  std::atomic<bool> stopping_{false};
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace cistern::core
