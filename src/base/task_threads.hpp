#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cistern::core {

// Runs each task at once, on a sleeping thread or else on a new one, so that no task waits for
// another. Thread-safe.
class task_threads {
public:
  task_threads() = default;
  task_threads(const task_threads&) = delete;
  task_threads& operator=(const task_threads&) = delete;

  ~task_threads() {
    std::unique_lock lock{mutex_};
    stopping_ = true;
    lock.unlock();
    has_task_.notify_all();
    for (std::thread& t : threads_) t.join();
  }

  // The task must not throw.
  void start(std::function<void()> task) {
    std::unique_lock lock{mutex_};
    if (unfinished_ == threads_.size()) threads_.emplace_back([this] { serve(); });
    tasks_.push_back(std::move(task));
    ++unfinished_;
    lock.unlock();
    has_task_.notify_one();
  }

  void wait_for_all() {
    std::unique_lock lock{mutex_};
    all_done_.wait(lock, [&] { return unfinished_ == 0; });
  }

private:
  void serve() {
    std::unique_lock lock{mutex_};
    for (;;) {
      has_task_.wait(lock, [&] { return stopping_ || !tasks_.empty(); });
      if (tasks_.empty()) return;
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
      task = {};
      lock.lock();
      if (--unfinished_ == 0) all_done_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable has_task_;
  std::condition_variable all_done_;
  std::deque<std::function<void()>> tasks_;
  std::size_t unfinished_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace cistern::core
