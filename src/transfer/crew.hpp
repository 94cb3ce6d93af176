#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cistern::core {

// The CPUs on which this process may run.
std::size_t usable_cpus();

// Threads that start on first need, sleep between jobs and keep to the process's CPUs. One job runs
// at a time.
class crew {
public:
  crew() = default;
  crew(const crew&) = delete;
  crew& operator=(const crew&) = delete;
  ~crew();

  // Calls job(0) on this thread, and job(1) to job(size - 1) on those others that wake before it
  // has returned. Then waits for them, and rethrows the first exception.
  void run(std::size_t size, const std::function<void(std::size_t member)>& job);

  // Calls work(0) to work(count - 1), shared out among at most `size` threads.
  void share(std::size_t size, std::size_t count, const std::function<void(std::size_t)>& work);

  // Starts waking the threads for a job of this size, which takes about 100 us in a virtual
  // machine. Those that find no job sleep again. Any thread may call it, at any time.
  void rouse(std::size_t size);

private:
  void serve();
  void attempt(const std::function<void(std::size_t)>& job, std::size_t member);

  std::mutex mutex_;
  std::condition_variable called_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* job_ = nullptr;
  std::size_t vacancies_ = 0;
  std::size_t jobs_started_ = 0;
  std::size_t asleep_ = 0;
  std::size_t waking_ = 0;  // of those asleep
  std::atomic<std::size_t> working_{0};
  bool dismissed_ = false;
  std::exception_ptr failure_;
  std::vector<std::thread> threads_;
};

}  // namespace cistern::core
