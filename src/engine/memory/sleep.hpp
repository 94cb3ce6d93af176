#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/guarded.hpp"
#include "engine/transfer/staging.hpp"
#include "heap/block.hpp"

namespace cistern::engine {

class resource;

enum class contents : bool { kept, discarded };

// Gives all of a pool's memory back to the driver, and takes it again at the same addresses. In
// between, blocks may be freed but not allocated, resized or used.
class sleeper {
public:
  explicit sleeper(resource& pool) : pool_{pool} {}
  sleeper(const sleeper&) = delete;
  sleeper& operator=(const sleeper&) = delete;
  ~sleeper();

  // Each does nothing the second time. After a failure nothing is lost: the pool is asleep and can
  // be resumed, or it is awake.
  void suspend(contents what = contents::kept);
  void resume();

  // The memory of the host's copy is cached for the next sleep, which it makes twice as fast. This
  // gives it back.
  void trim_host_copy();

  [[nodiscard]] bool is_asleep() const { return is_asleep_; }
  void require_awake() const;     // throws pool_suspended
  void require_possible() const;  // throws unsupported

private:
  struct saved_range : core::range {
    std::byte* on_host;
  };

  void set_asleep(bool asleep);
  [[nodiscard]] std::vector<core::range> ranges_worth_keeping() const;
  void allocate_host_copy(const std::vector<core::range>& ranges);
  void free_host_copy();
  void copy(const std::vector<core::range>& ranges, core::direction way) const;
  void attach() const;

  resource& pool_;
  std::mutex one_at_a_time_;
  std::atomic<bool> is_asleep_{false};
  contents contents_ = contents::kept;  // of this sleep
  std::shared_ptr<resource> host_pool_;
  core::range host_copy_;
  core::guarded<std::map<std::shared_ptr<resource>, std::size_t>> cached_on_host_;
  std::vector<saved_range> saved_;  // in address order
};

}  // namespace cistern::engine
