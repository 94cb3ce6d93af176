#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "heap/block.hpp"

namespace cistern::engine {

class resource;

// Which pool holds an address. Runtimes cannot be asked: some call every pointer a host pointer.
class directory {
public:
  // False if some of the addresses are taken: SYCL keeps them apart only within a context.
  [[nodiscard]] bool add(core::range memory, std::weak_ptr<resource> owner) {
    const std::lock_guard lock{mutex_};
    const auto above = entries_.lower_bound(memory.end());
    if (above != entries_.begin() && end_of(*std::prev(above)) > memory.start) return false;
    entries_.emplace(memory.start, entry{memory.size, std::move(owner)});
    return true;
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
    const core::address start = above == entries_.begin() ? 1 : end_of(*std::prev(above));
    const core::address end = above == entries_.end() ? UINTPTR_MAX : above->first;
    return where >= start ? core::range{start, end - start} : core::range{};
  }

  [[nodiscard]] std::shared_ptr<resource> find(const void* pointer) const {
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
    std::weak_ptr<resource> owner;
  };

  static core::address end_of(const std::pair<const core::address, entry>& e) {
    return e.first + e.second.size;
  }

  mutable std::shared_mutex mutex_;
  std::map<core::address, entry> entries_;
};

}  // namespace cistern::engine
