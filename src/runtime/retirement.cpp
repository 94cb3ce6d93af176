#include "runtime/retirement.hpp"

#include <algorithm>
#include <chrono>
#include <deque>

#include "runtime/portability.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

// An event holds the driver's queue, but not SYCL's, which thus delivers its errors on time.
class retired_queues {
public:
  void add(std::vector<sycl::event> last_work) {
    const std::lock_guard lock{mutex_};
    const clock::time_point now = clock::now();
    entries_.push_back({std::move(last_work), now + grace});
    for (; entries_.front().next_look <= now; entries_.pop_front()) {
      const entry& oldest = entries_.front();
      if (oldest.finished) continue;
      entries_.push_back({oldest.last_work, now + grace,
                          std::ranges::all_of(oldest.last_work, portability::has_finished)});
    }
  }

private:
  using clock = std::chrono::steady_clock;

  // A worker reports that a command has ended before it drops it, and nothing tells when it has.
  static constexpr std::chrono::seconds grace{1};

  struct entry {
    std::vector<sycl::event> last_work;
    clock::time_point next_look;
    bool finished = false;
  };

  std::mutex mutex_;
  std::deque<entry> entries_;
};

}  // namespace

void retire(sycl::queue& queue) noexcept try {
  if (forked || exiting || !portability::must_outlive_its_work(queue)) return;
  if (portability::is_last_handle(queue) && !portability::is_recording_graph(queue))
    immortal<retired_queues>().add(portability::mark(queue));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it then goes as it would in SYCL
}

}  // namespace cistern::detail
