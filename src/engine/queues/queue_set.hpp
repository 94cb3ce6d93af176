#pragma once

#include <functional>

#include "base/spin_lock.hpp"
#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

// The queues of one address space that may use any block of its groups. Thread-safe.
class queue_set {
public:
  // Throws context_mismatch for a queue of another address space than the group.
  static void join(const queue_state& group, queue_state& member);

  void add(std::shared_ptr<queue_state> member);
  // For a queue whose owner may destroy its native stream once it has dropped the queue. The
  // function gives the stream for as long as it has not.
  using weak_stream = std::function<std::shared_ptr<core::stream>()>;
  void add_without_keeping(weak_stream member);
  // What it has been given so far is still waited for.
  void remove(const queue_state& member);
  // Lets go of the members that the program has dropped and that have finished.
  void forget_dropped();

  [[nodiscard]] std::vector<std::shared_ptr<core::stream>> streams() const;
  [[nodiscard]] bool has_members() const { return keeps_any_ || has_borrowed_members(); }
  // A count that rises whenever a member is let go.
  [[nodiscard]] std::uint64_t departures() const { return departures_; }
  // Whether it has no member, and no work of a former one.
  [[nodiscard]] bool empty() const;
  [[nodiscard]] bool is_known_idle() const;
  [[nodiscard]] bool former_work_is_done() const;
  // A member that is recording a graph, or null.
  [[nodiscard]] std::shared_ptr<core::stream> recording_member() const;
  // Everything submitted to the members so far.
  [[nodiscard]] core::dependencies work_so_far() const;

private:
  struct membership {
    std::vector<std::shared_ptr<queue_state>> kept;
    std::vector<weak_stream> borrowed;
    std::vector<core::dependencies> of_former_members;
  };

  [[nodiscard]] std::shared_ptr<const membership> members() const;
  [[nodiscard]] bool has_borrowed_members() const;
  template <class Edit>
  void edit(Edit change);
  template <class Test>
  std::shared_ptr<core::stream> find_stream(Test is_wanted) const;

  mutable core::spin_lock lock_;
  // Replaced and never changed, so that readers call the device under no lock.
  std::shared_ptr<const membership> members_ = std::make_shared<membership>();
  std::atomic<bool> keeps_any_{false};
  std::atomic<std::uint64_t> departures_{0};
  std::atomic<std::size_t> next_sweep_{8};
};

}  // namespace cistern::engine
