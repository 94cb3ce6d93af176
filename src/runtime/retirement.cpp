#include "runtime/retirement.hpp"

#include <algorithm>

#include "backend/backend.hpp"
#include "runtime/life.hpp"

namespace cistern::detail {

void retired_queues::add(sycl::queue& queue) noexcept try {
  if (forked || exiting || !backend::must_outlive_its_work(queue)) return;
  if (!backend::has_only_handles(queue, 1) || backend::is_recording_graph(queue)) return;
  std::vector<sycl::event> last_work = backend::mark(queue);

  // A worker reports that a command has ended before it drops it, and nothing tells when it has.
  constexpr std::chrono::seconds grace{1};
  const std::lock_guard lock{mutex_};
  const clock::time_point now = clock::now();
  entries_.push_back({std::move(last_work), now + grace});
  for (; entries_.front().next_look <= now; entries_.pop_front()) {
    const entry& oldest = entries_.front();
    if (oldest.finished) continue;
    entries_.push_back({oldest.last_work, now + grace,
                        std::ranges::all_of(oldest.last_work, backend::has_finished)});
  }
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it then goes as it would in SYCL
}

}  // namespace cistern::detail
