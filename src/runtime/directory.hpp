#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "heap/block.hpp"

namespace cistern::detail {

class pool_state;

// Which pool holds an address. Runtimes cannot be asked: some call every pointer a host pointer.
class directory {
public:
  void add(core::range memory, std::weak_ptr<pool_state> owner) {
    const std::lock_guard lock{mutex_};
    entries_.insert_or_assign(memory.start, entry{memory.size, std::move(owner)});
  }

  void remove(core::address start) {
    const std::lock_guard lock{mutex_};
    entries_.erase(start);
  }

  // The addresses around `pointer` that no pool holds. Empty if one holds it.
  [[nodiscard]] core::range vacancy_around(const void* pointer) const {
    const core::address where = core::address_of(pointer);
    const std::shared_lock lock{mutex_};
    const auto above = entries_.upper_bound(where);
    const core::address start =
        above == entries_.begin() ? 1 : std::prev(above)->first + std::prev(above)->second.size;
    const core::address end = above == entries_.end() ? UINTPTR_MAX : above->first;
    return where >= start ? core::range{start, end - start} : core::range{};
  }

  [[nodiscard]] std::shared_ptr<pool_state> find(const void* pointer) const {
    const core::address where = core::address_of(pointer);
    const std::shared_lock lock{mutex_};
    const auto above = entries_.upper_bound(where);
    if (above == entries_.begin()) return nullptr;
    const auto& [start, found] = *std::prev(above);
    return where - start < found.size ? found.owner.lock() : nullptr;
  }

private:
  struct entry {
    std::size_t size;
    std::weak_ptr<pool_state> owner;
  };

  mutable std::shared_mutex mutex_;
  std::map<core::address, entry> entries_;
};

}  // namespace cistern::detail
