#include "debug/recording.hpp"

#include "base/options.hpp"
#include "debug/recording_adaptor.hpp"
#include "runtime/process.hpp"

namespace cistern::detail {
namespace {

// The recorder is outermost, so that a trace has the sizes that the program asked for.
void follow_recording(pool_state& pool, process::recording_state& r) {
  pool.switch_recording(r.is_on, [&](const auto& next) {
    return std::make_shared<recording_adaptor>(next, pool, r.trace);
  });
}

void start(process::recording_state& r, const std::string& path) {
  if (r.is_on) throw invalid_argument{"a recording is running already"};
  r.trace.open(core::expand_trace_name(path));
  r.is_on = true;
}

void read_environment_once(process::recording_state& r) {
  if (r.has_read_environment) return;
  if (const std::string path = core::options::record.read(); !path.empty()) start(r, path);
  r.has_read_environment = true;
}

}  // namespace

void enlist(const std::shared_ptr<pool_state>& pool) {
  process::get().recording.with([&](auto& r) {
    read_environment_once(r);
    follow_recording(*pool, r);
    process::get().pools.add(pool);
  });
}

void set_recording(const std::optional<std::string>& path) {
  std::vector<std::shared_ptr<pool_state>> pools;  // destroyed after the lock is released
  process::get().recording.with([&](auto& r) {
    read_environment_once(r);
    path ? start(r, *path) : r.trace.close();
    r.is_on = path.has_value();
    pools = process::get().pools.alive();
    for (const auto& pool : pools) follow_recording(*pool, r);
  });
}

}  // namespace cistern::detail
