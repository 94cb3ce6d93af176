#include "pool/virtual/detachable_memory.hpp"

namespace cistern::core {

bool detachable_memory::map(range pages) {
  if (!driver_.map(pages)) return false;
  const std::lock_guard lock{mutex_};
  mappings_.emplace(pages.start, mapping{pages.size, pages.start});
  return true;
}

bool detachable_memory::map_again(range mapped, address at) {
  if (!driver_.map_again(mapped, at)) return false;
  const std::lock_guard lock{mutex_};
  mappings_.emplace(at, mapping{mapped.size, mapped.start});
  return true;
}

void detachable_memory::unmap(range pages) {
  std::unique_lock lock{mutex_};
  const bool attached = mappings_.extract(pages.start).mapped().attached;
  lock.unlock();
  if (attached) driver_.unmap(pages);
}

void detachable_memory::detach() {
  for (const bool is_first : {false, true}) {
    for (auto& [start, m] : mappings_) {
      if (!m.attached || (m.first == start) != is_first) continue;
      driver_.unmap({start, m.size});
      m.attached = false;
    }
  }
}

bool detachable_memory::attach() {
  for (const bool is_first : {true, false}) {
    for (auto& [start, m] : mappings_) {
      if (m.attached || (m.first == start) != is_first) continue;
      m.attached =
          is_first ? driver_.map({start, m.size}) : driver_.map_again({m.first, m.size}, start);
      if (!m.attached) return false;
    }
  }
  return true;
}

}  // namespace cistern::core
