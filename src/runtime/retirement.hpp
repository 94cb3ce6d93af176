#pragma once

#include <sycl/sycl.hpp>

#include <chrono>
#include <deque>
#include <mutex>
#include <vector>

namespace cistern::detail {

// Lets go of queues, where the runtime makes that delicate. It keeps an event of each, which holds
// the driver's queue but not SYCL's; that one thus delivers its errors on time.
class retired_queues {
public:
  // Call as Cistern drops its last handle to a queue. Never waits.
  void add(sycl::queue& queue) noexcept;

private:
  using clock = std::chrono::steady_clock;

  struct entry {
    std::vector<sycl::event> last_work;
    clock::time_point next_look;
    bool finished = false;
  };

  std::mutex mutex_;
  std::deque<entry> entries_;
};

}  // namespace cistern::detail
