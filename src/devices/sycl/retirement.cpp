#include "devices/sycl/retirement.hpp"

#include <deque>

#include "base/guarded.hpp"
#include "base/life.hpp"
#include "devices/sycl/backend.hpp"

namespace cistern::on_sycl {
namespace {

struct retired_queue {
  std::vector<sycl::event> last_work;
  std::chrono::steady_clock::time_point next_look;
  bool finished = false;
};

}  // namespace

void retire(sycl::queue& queue) noexcept try {
  if (core::forked || core::exiting || !backend::must_outlive_its_work(queue)) return;
  if (!backend::is_last_handle(queue) || backend::is_recording_graph(queue)) return;
  std::vector<sycl::event> last_work = backend::mark(queue);

  // A worker reports that a command has ended before it drops it, and nothing tells when it has.
  constexpr std::chrono::seconds grace{1};
  static auto* const retired = new core::guarded<std::deque<retired_queue>>;
  retired->with([&](std::deque<retired_queue>& queues) {
    const auto now = std::chrono::steady_clock::now();
    queues.push_back({std::move(last_work), now + grace});
    for (; queues.front().next_look <= now; queues.pop_front()) {
      const retired_queue& oldest = queues.front();
      if (oldest.finished) continue;
      queues.push_back({oldest.last_work, now + grace,
                        std::ranges::all_of(oldest.last_work, backend::has_finished)});
    }
  });
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it then goes as it would in SYCL
}

}  // namespace cistern::on_sycl
