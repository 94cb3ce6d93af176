// All that the pool knows of a device's memory. Implementations are thread-safe.
#pragma once

#include <string>

#include "heap/block.hpp"

namespace cistern::core {

// Address space that is reserved first and backed with memory piece by piece.
class virtual_memory {
public:
  virtual ~virtual_memory() = default;

  // Every mapping starts at a multiple of this and is a multiple of it long.
  [[nodiscard]] virtual std::size_t page_size() const = 0;

  // 0 if the driver refuses.
  [[nodiscard]] virtual address reserve(std::size_t bytes) = 0;
  virtual void unreserve(range space) = 0;

  // Maps fresh memory. False if the driver has none. Any other failure is undone, and thrown.
  [[nodiscard]] virtual bool map(range pages) = 0;

  // Whether the driver can be trusted with map_again().
  [[nodiscard]] virtual bool can_map_again() const = 0;
  // Maps the memory of one whole mapping a second time. False if the driver refuses.
  [[nodiscard]] virtual bool map_again(range mapped, address at) = 0;

  // A range is unmapped exactly as it was mapped, second mappings first.
  virtual void unmap(range pages) = 0;
};

class memory_source {
public:
  virtual ~memory_source() = default;

  // 0 if the driver refuses. Some drivers ignore the alignment.
  [[nodiscard]] virtual address allocate(std::size_t bytes, std::size_t alignment) = 0;
  // The size is 0 for memory that the program allocated itself.
  virtual void release(range slab) = 0;

  // The most that the pool may take. Some drivers would give more, and then page.
  [[nodiscard]] virtual std::size_t capacity() const = 0;

  // The device's limit on one block.
  [[nodiscard]] virtual std::size_t largest_block() const { return capacity(); }

  // The pool makes no larger slab than this, except for one block.
  [[nodiscard]] virtual std::size_t largest_slab() const { return largest_block(); }

  // For messages: "device memory on NVIDIA H100".
  [[nodiscard]] virtual std::string description() const = 0;

  // Null where the runtime has none.
  [[nodiscard]] virtual virtual_memory* mappable() { return nullptr; }
};

}  // namespace cistern::core
