#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "order/dependencies.hpp"

namespace cistern::engine {

// Makes one device's background copies, on one thread that ends when it has had nothing to do for a
// while. It only ever polls for a copy's earlier work: that work may be waiting for the program,
// and the program for a later copy. Thread-safe.
class background_copier {
public:
  struct job {
    core::dependencies earlier;
    std::function<void()> run;  // must not throw
  };

  background_copier() = default;
  background_copier(const background_copier&) = delete;
  background_copier& operator=(const background_copier&) = delete;
  ~background_copier();

  void start(job next);
  void wait_for_all();

private:
  void serve();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<job> waiting_;
  std::size_t unfinished_ = 0;
  bool is_running_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace cistern::engine
