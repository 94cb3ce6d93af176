// What the plug-in for PyTorch needs beyond the C interface, since it shares the Python package's
// streams, tags and interpreter. The extension module defines these functions, and each throws a
// std::exception if it fails.
#pragma once

#include <cistern/cistern.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cistern::torch_plugin {

// In place of a CUDA stream: a block is idle when it is given out, and must be so when it is freed.
// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline void* const no_stream = reinterpret_cast<void*>(UINTPTR_MAX);

struct allocation {
  void* block;
  std::size_t reserved_bytes;  // by the device's pools, afterwards
};

struct extent {
  std::size_t start;
  std::size_t size;

  [[nodiscard]] std::size_t end() const { return start + size; }
};

// Where a block lies among the driver's allocations.
enum class layout : std::uint8_t { elsewhere, in_slab, in_pages };

#pragma GCC visibility push(default)
extern "C" {

// A new handle to the queue that CuPy and DLPack also use for a cudaStream_t of this card. The
// stream must last as long as the process.
cistern_queue cistern_torch_queue(int card, void* stream);

// As cistern_allocate_with(), from the pool of this thread's tag. Throws std::bad_alloc if memory
// is short. Python is run to collect garbage, and to name the line that asks.
allocation cistern_torch_allocate(cistern_queue queue, std::size_t bytes, cistern_readiness ready,
                                  bool may_run_python);

// Adds the memory that the card's pools hold, and no block uses.
void cistern_torch_list_unused(int card, std::vector<extent>* into);

// Sets the start of the slab, if the block lies in one.
layout cistern_torch_locate(const void* block, void** slab);
// Ends a mapping of another process's pages.
void cistern_torch_unmap(void* start);
}
#pragma GCC visibility pop

}  // namespace cistern::torch_plugin
