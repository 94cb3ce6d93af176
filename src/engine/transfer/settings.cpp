#include "engine/transfer/settings.hpp"

#include <algorithm>
#include <thread>

#include "base/options.hpp"
#include "engine/process.hpp"
#include "engine/transfer/thread_pool.hpp"

namespace cistern::engine {
namespace {

// Ranks that are bound have their share in their affinity; those that are not divide the node.
std::size_t default_threads() {
  constexpr std::size_t enough_for_a_link = 14;
  const std::size_t share =
      std::thread::hardware_concurrency() / core::local_rank_count().value_or(1);
  return std::min({core::usable_cpus(), std::max<std::size_t>(share, 1), enough_for_a_link});
}

transfer_options settled(transfer_options options) {
  if (options.threads > 1024) {
    throw invalid_argument{
        fmt::format("{} copying threads are too many; the most is 1024", options.threads)};
  }
  if (options.pinned_bytes < 256 * core::KiB) {
    throw invalid_argument{
        fmt::format("{} of pinned memory is too little for staging; the least is 256 KiB",
                    core::format_size(options.pinned_bytes))};
  }
  if (options.threads == 0) options.threads = default_threads();
  return options;
}

}  // namespace

transfer_options transfer_settings() {
  return process::get().transfer_settings.with([](auto& in_force) {
    if (!in_force) {
      in_force = settled({.threads = core::options::copy_threads.read(),
                          .pinned_bytes = core::options::copy_pinned.read()});
    }
    return *in_force;
  });
}

void replace_transfer_settings(const transfer_options& options) {
  const transfer_options replacement = settled(options);
  process::get().transfer_settings.with([&](auto& in_force) { in_force = replacement; });
}

}  // namespace cistern::engine
