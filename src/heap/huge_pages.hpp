#pragma once

#include <sys/mman.h>

#include <new>
#include <vector>

#include "base/size.hpp"

namespace cistern::core {

// Puts large bookkeeping arrays on huge pages. With a million live blocks, nearly every record that
// a free touches would otherwise miss the TLB as well as the cache.
template <class T>
struct huge_page_allocator {
  using value_type = T;

  static T* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    void* const memory = ::operator new(bytes, alignment_for(bytes));
    if (bytes >= huge_page) madvise(memory, round_down(bytes, huge_page), MADV_HUGEPAGE);
    return static_cast<T*>(memory);
  }

  static void deallocate(T* memory, std::size_t count) {
    ::operator delete(static_cast<void*>(memory),
                      alignment_for(count * sizeof(T)));  // NOLINT(bugprone-sizeof-expression)
  }

  static constexpr std::align_val_t alignment_for(std::size_t bytes) {
    return std::align_val_t{bytes >= huge_page ? huge_page : alignof(T)};
  }

  bool operator==(const huge_page_allocator&) const = default;
};

template <class T>
using large_vector = std::vector<T, huge_page_allocator<T>>;

}  // namespace cistern::core
