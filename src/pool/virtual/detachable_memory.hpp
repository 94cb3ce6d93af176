#pragma once

#include <map>
#include <mutex>

#include "pool/memory_source.hpp"

namespace cistern::core {

// Virtual memory that remembers its mappings, so that they can all be taken away and later made
// again at the same addresses, with new contents. Thread-safe, but nothing else may be called
// during detach() or attach().
class detachable_memory final : public virtual_memory {
public:
  explicit detachable_memory(virtual_memory& driver) : driver_{driver} {}

  [[nodiscard]] std::size_t page_size() const override { return driver_.page_size(); }
  address reserve(std::size_t bytes) override { return driver_.reserve(bytes); }
  void unreserve(range space) override { driver_.unreserve(space); }
  bool map(range pages) override;
  [[nodiscard]] bool can_map_again() const override { return driver_.can_map_again(); }
  bool map_again(range mapped, address at) override;
  void unmap(range pages) override;

  // After a failure, either may be called to finish or undo the work. attach() is false if the
  // driver refuses.
  void detach();
  [[nodiscard]] bool attach();

private:
  struct mapping {
    std::size_t size;
    address first;  // its own address, unless it is a second mapping
    bool attached = true;
  };

  virtual_memory& driver_;
  std::mutex mutex_;
  std::map<address, mapping> mappings_;
};

}  // namespace cistern::core
