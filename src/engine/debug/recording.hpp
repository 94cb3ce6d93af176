#pragma once

#include <cistern/allocation_options.hpp>

#include <atomic>
#include <memory>
#include <mutex>

#include "trace/recorder.hpp"

namespace cistern::engine {

class queue_state;
class resource;

// Writes the allocations and frees of all pools to a trace, or of none. Thread-safe.
class recording {
public:
  // Adds a new pool to the process's. The first one starts the recording that CISTERN_RECORD asks
  // for.
  void enlist(const std::shared_ptr<resource>& pool);

  // Throws invalid_argument if the file cannot be made, or a recording is running.
  void start(const std::string& path);
  void stop();
  [[nodiscard]] bool is_on() const { return is_on_.load(std::memory_order_relaxed); }

  // Does nothing unless it is on. A free has no options.
  void record(core::recorded_event::action what, const resource& pool, const queue_state& q,
              core::range block, const allocation_options* options = nullptr);
  // The process is ending.
  void stop_buffering() { file_.stop_buffering(); }

private:
  void open(const std::string& path);
  void read_environment_once();

  std::mutex mutex_;
  core::recorder file_;
  bool has_read_environment_ = false;
  std::atomic<bool> is_on_{false};
};

}  // namespace cistern::engine
