#include "transfer/crew.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

namespace cistern::core {
namespace {

// The main thread's: the calling thread may be pinned to one CPU of its own.
std::optional<cpu_set_t> process_affinity() {
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof cpus, &cpus) != 0) return std::nullopt;
  return cpus;
}

}  // namespace

std::size_t usable_cpus() {
  const auto cpus = process_affinity();
  return cpus ? static_cast<std::size_t>(CPU_COUNT(&*cpus))
              : std::max(std::thread::hardware_concurrency(), 1U);
}

crew::~crew() {
  {
    const std::lock_guard lock{mutex_};
    dismissed_ = true;
  }
  called_.notify_all();
  for (std::thread& t : threads_) t.join();
}

void crew::run(std::size_t size, const std::function<void(std::size_t)>& job) {
  try {
    while (threads_.size() + 1 < size) {
      std::thread& fresh = threads_.emplace_back(&crew::serve, this);
      pthread_setname_np(fresh.native_handle(), "cistern-copy");
    }
  } catch (const std::system_error&) {  // out of threads: the others do more each
    size = threads_.size() + 1;
  }
  {
    const std::lock_guard lock{mutex_};
    job_ = &job;
    vacancies_ = size - 1;
    ++jobs_started_;
  }
  rouse(size);
  attempt(job, 0);

  std::unique_lock lock{mutex_};
  vacancies_ = 0;
  lock.unlock();
  // The others are about to finish, and to sleep for that would take longer.
  for (int spins = 0; working_ != 0 && spins < 1000; ++spins) std::this_thread::yield();
  lock.lock();
  finished_.wait(lock, [&] { return working_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void crew::share(std::size_t size, std::size_t count,
                 const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  run(std::clamp<std::size_t>(count, 1, size), [&](std::size_t /*member*/) {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  });
}

void crew::rouse(std::size_t size) {
  std::unique_lock lock{mutex_};
  const std::size_t wanted = std::min(size - 1, asleep_);
  if (wanted <= waking_) return;
  const std::size_t more = wanted - std::exchange(waking_, wanted);
  const bool everyone = wanted == asleep_;
  lock.unlock();
  if (everyone) return called_.notify_all();
  for (std::size_t i = 0; i < more; ++i) called_.notify_one();
}

void crew::serve() {
  if (const auto cpus = process_affinity()) sched_setaffinity(0, sizeof *cpus, &*cpus);

  std::unique_lock lock{mutex_};
  for (std::size_t served = 0;;) {
    while (!dismissed_ && (vacancies_ == 0 || served == jobs_started_)) {
      ++asleep_;
      called_.wait(lock);
      --asleep_;
      if (waking_ != 0) --waking_;
    }
    if (dismissed_) return;
    served = jobs_started_;
    const std::size_t member = vacancies_--;
    const auto& job = *job_;
    ++working_;
    lock.unlock();
    attempt(job, member);
    lock.lock();
    if (--working_ == 0) finished_.notify_one();
  }
}

void crew::attempt(const std::function<void(std::size_t)>& job, std::size_t member) {
  try {
    job(member);
  } catch (...) {
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace cistern::core
