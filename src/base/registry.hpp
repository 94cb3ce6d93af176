#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace cistern::core {

// Finds the objects that are still alive, without keeping any so. Thread-safe.
template <class T>
class registry {
public:
  void add(std::weak_ptr<T> member) {
    const std::lock_guard lock{mutex_};
    if (members_.size() >= next_sweep_) {
      std::erase_if(members_, [](const auto& old) { return old.expired(); });
      next_sweep_ = 2 * members_.size() + 8;
    }
    members_.push_back(std::move(member));
  }

  [[nodiscard]] std::vector<std::shared_ptr<T>> alive() const {
    std::vector<std::shared_ptr<T>> result;
    const std::lock_guard lock{mutex_};
    for (const auto& member : members_) {
      if (auto owner = member.lock()) result.push_back(std::move(owner));
    }
    return result;
  }

private:
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<T>> members_;
  std::size_t next_sweep_ = 0;
};

}  // namespace cistern::core
