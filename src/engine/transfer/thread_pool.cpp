#include "engine/transfer/thread_pool.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

#include "base/size.hpp"
#include "base/spin.hpp"

namespace cistern::core {
namespace {

constexpr std::chrono::milliseconds time_awake{2};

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

thread_pool::~thread_pool() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  called_.notify_all();
  for (std::thread& t : threads_) t.join();
}

void thread_pool::run(std::size_t size, const std::function<void(std::size_t)>& job) {
  if (size == 1) return job(0);
  try {
    while (threads_.size() + 1 < size) {
      std::thread& fresh = threads_.emplace_back(&thread_pool::serve, this);
      ++awake_;
      pthread_setname_np(fresh.native_handle(), "cistern-copy");
    }
  } catch (const std::system_error&) {  // out of threads: the others do more each
    size = threads_.size() + 1;
  }
  job_ = &job;
  finished_ = 0;
  const std::uint64_t closed = (offer_ | vacancy_mask) + 1;
  offer_ = closed + size - 1;
  wake(size);
  attempt(0);

  const std::size_t joined = size - 1 - (offer_.exchange(closed) & vacancy_mask);
  for (spinner idle; finished_ != joined;) idle.pause();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void thread_pool::share(std::size_t size, std::size_t count,
                        const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next{0};
  run(std::clamp<std::size_t>(count, 1, size), [&](std::size_t /*member*/) {
    for (std::size_t i = next++; i < count; i = next++) work(i);
  });
}

// Each call to the kernel takes microseconds, so the caller wakes one thread, and each wakes more.
void thread_pool::wake(std::size_t size) {
  if (awake_ + 1 >= size) return;
  std::unique_lock lock{mutex_};
  const std::size_t more = std::min(saturating_sub(size - 1, awake_), asleep_ - to_wake_);
  to_wake_ += more;
  awake_ += more;
  lock.unlock();
  if (more != 0) called_.notify_one();
}

// False if the pool is stopping.
bool thread_pool::sleep(const std::function<bool()>& has_work) {
  std::unique_lock lock{mutex_};
  --awake_;
  if (has_work()) return ++awake_, true;
  ++asleep_;
  called_.wait(lock, [&] { return stopping_ || to_wake_ != 0; });
  if (stopping_) return false;
  --asleep_;
  const bool others = --to_wake_ != 0;
  lock.unlock();
  if (others) called_.notify_all();
  return true;
}

void thread_pool::serve() {
  if (const auto cpus = process_affinity()) sched_setaffinity(0, sizeof *cpus, &*cpus);

  std::uint64_t served = 0;
  std::uint64_t offer = 0;
  const auto has_work = [&] {
    offer = offer_;
    return (offer & vacancy_mask) != 0 && offer >> vacancy_bits != served;
  };
  // One that finds a job full stays awake no longer for that, so only as many spin as are needed.
  const auto is_wanted = [&] { return has_work() || stopping_; };
  while (!stopping_ && (spin_for(time_awake, is_wanted) || sleep(has_work))) {
    if (!has_work() || !offer_.compare_exchange_strong(offer, offer - 1)) continue;
    served = offer >> vacancy_bits;
    attempt(offer & vacancy_mask);
    ++finished_;
  }
}

void thread_pool::attempt(std::size_t member) {
  try {
    (*job_)(member);
  } catch (...) {
    const std::lock_guard lock{mutex_};
    if (!failure_) failure_ = std::current_exception();
  }
}

}  // namespace cistern::core
