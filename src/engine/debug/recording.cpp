#include "engine/debug/recording.hpp"

#include <cistern/recording.hpp>

#include "base/options.hpp"
#include "engine/memory/resource.hpp"
#include "engine/process.hpp"

namespace cistern::engine {
namespace {

void update_every_pool() {
  for (const auto& pool : process::get().pools.alive()) pool->update_fast_paths();
}

}  // namespace

void recording::open(const std::string& path) {
  if (is_on_) throw invalid_argument{"a recording is running already"};
  file_.open(core::expand_trace_name(path));
  process::get().scopes.record_to(&file_);
  is_on_ = true;
}

void recording::read_environment_once() {
  const std::lock_guard lock{mutex_};
  if (has_read_environment_) return;
  if (const std::string path = core::options::record.read(); !path.empty()) open(path);
  has_read_environment_ = true;
}

void recording::enlist(const std::shared_ptr<resource>& pool) {
  read_environment_once();
  process::get().pools.add(pool);
  pool->update_fast_paths();
}

void recording::start(const std::string& path) {
  core::require_unforked();
  read_environment_once();
  std::unique_lock lock{mutex_};
  open(path);
  lock.unlock();
  update_every_pool();
}

void recording::stop() {
  if (core::forked) return;
  read_environment_once();
  std::unique_lock lock{mutex_};
  is_on_ = false;
  process::get().scopes.record_to(nullptr);
  file_.close();
  lock.unlock();
  update_every_pool();
}

void recording::record(core::recorded_event::action what, const resource& pool,
                       const queue_state& q, core::range block, const allocation_options* options) {
  if (!is_on()) return;
  core::recorded_event e{what,          block.start, block.size,
                         q.order->id(), pool.memory, pool.device.info.resource};
  if (options != nullptr) {
    e.alignment = options->alignment;
    e.label = options->label;
    e.file = options->place.file;
    e.line = options->place.line;
  }
  file_.record(e);
}

}  // namespace cistern::engine

// These need no SYCL, so a C++17 program that links only the engine can call them.
void cistern::start_recording(const std::string& path) { engine::process::get().trace.start(path); }
void cistern::stop_recording() { engine::process::get().trace.stop(); }
