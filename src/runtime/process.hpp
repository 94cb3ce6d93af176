#pragma once

#include <cistern/transfer.hpp>

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/registry.hpp"
#include "base/task_threads.hpp"
#include "runtime/adopted_usm.hpp"
#include "runtime/adoption.hpp"
#include "runtime/device_state.hpp"
#include "runtime/directory.hpp"
#include "runtime/life.hpp"
#include "runtime/machine.hpp"
#include "runtime/pinned_ranges.hpp"
#include "runtime/queue_set.hpp"
#include "runtime/retirement.hpp"
#include "trace/recorder.hpp"

namespace cistern::detail {

class kernel_set;

// A value with a lock of its own.
template <class T>
class guarded {
public:
  template <class Use>
  decltype(auto) with(Use use) {
    const std::lock_guard lock{mutex_};
    return use(value_);
  }

private:
  std::mutex mutex_;
  T value_{};
};

// Everything that Cistern keeps for the whole process, and the order in which that is wound up.
//
// It is never destroyed, since a user's static objects may need it at any point of exit. Making it
// does not touch SYCL. Thread-safe.
class process {
public:
  static process& get();

  // Found on first need. Finding the devices opens none.
  const machine& hardware();

  // With `by_rank`, and unless the device is open already, its context spans no other device.
  device_state& open(const sycl::device& d, bool by_rank = false);

  // The program's queues in a context, as far as it has named them.
  std::shared_ptr<queue_set> queues_in(const sycl::context& context);

  // Lets go of the queues that the program has dropped, and then of the contexts that nothing uses.
  void drop_unused();

  // Trims the pools of a context, lets go of its queues, and then does as drop_unused().
  std::size_t release(const sycl::context& context);

  struct recording_state {
    core::recorder trace;
    bool has_read_environment = false;
    bool is_on = false;
  };

  // Prints a finding of check mode, and keeps it for check_memory().
  void report_finding(const std::string& finding);

  // Call once the SYCL runtime has registered its own exit handlers, so that ours runs before them.
  void arrange_shutdown();

  // After every static destructor.
  void finish();

  queue_registry queues;
  retired_queues retired;
  directory addresses;
  adopted_usm foreign_blocks;
  core::registry<pool_state> pools;  // the user's
  core::registry<sycl_timeline> timelines;
  core::task_threads background;
  std::atomic<device_state*> default_allocators_device{nullptr};
  std::atomic<unsigned> checking_pools{0};
  guarded<std::vector<std::string>> findings;
  guarded<std::optional<transfer_options>> transfer_settings;
  guarded<std::vector<const kernel_set*>> kernel_sets;  // the program's
  guarded<recording_state> recording;
  pinned_ranges pins;

private:
  process() = default;
  std::vector<device_state*> open_devices();
  void shut_down();

  std::once_flag found_hardware_;
  std::optional<machine> hardware_;
  guarded<std::list<device_state>> devices_;
  guarded<std::vector<std::pair<sycl::context, std::shared_ptr<queue_set>>>> queue_sets_;
  std::once_flag arranged_;
};

}  // namespace cistern::detail
