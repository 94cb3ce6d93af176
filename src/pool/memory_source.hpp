// All that the pool knows of a device's memory. Implementations are thread-safe.
#pragma once

#include <string>

#include "heap/block.hpp"

namespace cistern::core {

// Address space that is reserved once and backed with memory piece by piece.
class virtual_memory {
public:
  virtual ~virtual_memory() = default;

  [[nodiscard]] virtual std::size_t page_size() const = 0;

  // 0 if the driver refuses.
  [[nodiscard]] virtual address reserve(std::size_t bytes) = 0;
  virtual void unreserve(range space) = 0;

  // False if the driver refuses. A range is unmapped exactly as it was mapped.
  [[nodiscard]] virtual bool map(range pages) = 0;
  virtual void unmap(range pages) = 0;
};

class memory_source {
public:
  virtual ~memory_source() = default;

  // 0 if the driver refuses. The result should be aligned to a granule, but need not be.
  [[nodiscard]] virtual address allocate(std::size_t bytes) = 0;
  virtual void release(range slab) = 0;

  // No amount of giving back lets the driver supply more than this.
  [[nodiscard]] virtual std::size_t capacity() const = 0;

  // The largest single allocation that the driver advertises.
  [[nodiscard]] virtual std::size_t largest_slab() const { return capacity(); }

  // For messages: "device memory on NVIDIA H100".
  [[nodiscard]] virtual std::string description() const = 0;

  // Null where the runtime has none.
  [[nodiscard]] virtual virtual_memory* mappable() { return nullptr; }
};

}  // namespace cistern::core
