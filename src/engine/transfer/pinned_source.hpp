#pragma once

#include <map>

#include "base/guarded.hpp"
#include "device/device.hpp"

namespace cistern::engine {

// Pinned memory that only Cistern will free. A driver makes its own page by page, on one thread.
// Where it can pin any range to the same effect, it is given huge pages that exist already, which
// is several times faster. Thread-safe.
class pinned_source final : public core::memory_source {
public:
  explicit pinned_source(core::context_api& context) : context_{context} {}

  core::address allocate(std::size_t bytes, std::size_t alignment) override;
  void release(core::range slab) override;

  [[nodiscard]] std::size_t capacity() const override { return driver_.capacity(); }
  [[nodiscard]] std::size_t largest_block() const override { return driver_.largest_block(); }
  [[nodiscard]] std::string description() const override { return driver_.description(); }
  core::virtual_memory* mappable() override { return driver_.mappable(); }

private:
  core::address pin_huge_pages(std::size_t bytes);

  core::context_api& context_;
  core::memory_source& driver_ = context_.source(kind::pinned);
  core::guarded<std::map<core::address, std::shared_ptr<void>>> mappings_;  // by their slabs
};

}  // namespace cistern::engine
