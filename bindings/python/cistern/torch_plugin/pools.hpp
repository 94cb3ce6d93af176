// What the plug-in for PyTorch needs of Cistern. The package's extension module defines these
// functions, and each throws a std::exception if it fails.
//
// A `stream` is a cudaStream_t of the given `card`, which must last as long as the process. Where
// the card is `by_sycl_queue`, it is a sycl::queue*.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cistern::torch_plugin {

inline constexpr int by_sycl_queue = -1;

// In place of a CUDA stream: the block is idle when it is given out, and must be so when it is
// freed.
// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline void* const no_stream = reinterpret_cast<void*>(UINTPTR_MAX);

struct allocation {
  void* block;
  std::size_t reserved_bytes;  // by the device's pools, afterwards
};

struct pool_figures {
  std::size_t reserved_bytes;
  std::size_t largest_free_bytes;
  std::size_t budget_bytes;  // or the size of the device
  std::uint64_t driver_allocations;
  std::uint64_t driver_frees;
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

// Throws std::bad_alloc if memory is short. Python is run to collect garbage, and to name the line
// that asks.
allocation cistern_torch_allocate(int card, void* stream, std::size_t bytes, bool may_run_python);
void cistern_torch_free(int card, void* stream, void* block);
// The block's free will follow this stream too. The stream itself waits for nothing.
void cistern_torch_record_stream(int card, void* stream, void* block);
// Returns when the copy has finished.
void cistern_torch_copy(int card, void* stream, const void* from, void* to, std::size_t bytes);

void cistern_torch_trim(int card, void* stream);
void cistern_torch_set_budget(int card, void* stream, double fraction);
pool_figures cistern_torch_figures(int card, void* stream);
// Adds the memory that the card's pools hold, and no block uses.
void cistern_torch_list_unused(int card, std::vector<extent>* into);

// Sets the start of the slab, if the block lies in one.
layout cistern_torch_locate(const void* block, void** slab);
// Ends a mapping of another process's pages.
void cistern_torch_unmap(void* start);
}
#pragma GCC visibility pop

}  // namespace cistern::torch_plugin
