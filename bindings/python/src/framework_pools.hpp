// The pools from which PyTorch, CuPy and Numba allocate.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "handles.hpp"

namespace cistern::python {

// Thread-safe.
class framework_pools {
public:
  static framework_pools& get() {
    static auto* const only = new framework_pools;
    return *only;
  }

  // Gives a device's default pool the backing that the frameworks want, the first time only.
  void prepare(const queue_state& q) {
    device_state* const on = &q.home->device;
    thread_local const device_state* prepared = nullptr;
    if (prepared == on) return;
    const std::lock_guard lock{mutex_};
    if (!devices_.contains(on) && wants_virtual && on->info.virtual_memory &&
        !q.home->default_pool(kind::device).is_virtual())
      q.home->replace_default_pool(make_virtual_pool(q));
    devices_.insert(on);
    prepared = on;
  }

  // That of this thread's tag, or else the default one.
  engine::resource& pool_for(queue_state& q) {
    prepare(q);
    if (tag.empty()) return engine::pool_of(q, kind::device);
    const std::lock_guard lock{mutex_};
    auto& pool = tagged_[{q.home.get(), tag}];
    return *(pool ? pool : pool = make_virtual_pool(q));
  }

  // The device's pools that have these tags. Throws invalid_argument for a tag that has none.
  std::vector<engine::resource*> tagged(const device_state& on,
                                        const std::vector<std::string>& tags) {
    std::vector<engine::resource*> found;
    const std::lock_guard lock{mutex_};
    for (const std::string& wanted : tags) {
      const std::size_t before = found.size();
      for (const auto& [key, pool] : tagged_) {
        if (key.second == wanted && pool && &pool->device == &on) found.push_back(pool.get());
      }
      if (found.size() != before) continue;
      throw invalid_argument{
          fmt::format("nothing on {} was allocated under the tag '{}'", on.info.resource, wanted)};
    }
    return found;
  }

  std::atomic<bool> wants_virtual{false};
  static inline thread_local std::string tag;

private:
  static std::shared_ptr<engine::resource> make_virtual_pool(const queue_state& q) {
    return engine::resource::create(*q.home, kind::device, {.backing = backing::virtual_memory});
  }

  std::mutex mutex_;
  std::set<device_state*> devices_;
  std::map<std::pair<const engine::context_state*, std::string>, std::shared_ptr<engine::resource>>
      tagged_;
};

}  // namespace cistern::python
