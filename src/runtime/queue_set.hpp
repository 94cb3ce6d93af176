#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "backend/backend.hpp"
#include "order/dependencies.hpp"
#include "runtime/queue_state.hpp"

namespace cistern::detail {

// The queues of one context that may use any block of its groups. Thread-safe.
class queue_set {
public:
  void add(std::shared_ptr<queue_state> member);

  // For a queue made from a native handle, which its owner may destroy once it has dropped it.
  void add_without_keeping(const sycl::queue& member);

  // What it has been given so far is still waited for.
  void remove(const queue_state& member);

  // Lets go of the members that the program has dropped and that have finished.
  void forget_dropped();

  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool is_known_idle() const;
  [[nodiscard]] std::vector<sycl::queue> queues() const;

  // Everything submitted to the members so far.
  [[nodiscard]] core::dependencies work_so_far();

private:
  struct membership {
    std::vector<std::shared_ptr<queue_state>> kept;
    std::vector<backend::weak_queue> borrowed;
    std::vector<core::dependencies> of_former_members;
  };

  [[nodiscard]] std::shared_ptr<const membership> members() const;
  template <class Edit>
  void edit(Edit change);

  mutable std::mutex mutex_;
  // Replaced and never changed, so that readers call SYCL under no lock.
  std::shared_ptr<const membership> members_ = std::make_shared<membership>();
  std::atomic<std::size_t> next_sweep_{8};
};

// A timeline on which an epoch has passed once it has on `own` and on every queue of the set.
std::shared_ptr<core::timeline> timeline_of(std::shared_ptr<queue_set> set,
                                            std::shared_ptr<core::timeline> own);

}  // namespace cistern::detail
