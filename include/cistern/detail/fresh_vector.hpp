/// @file
/// Not for direct use.
#pragma once

#include <cistern/export.h>

#include <cstddef>
#include <vector>

namespace cistern::detail {

// Has the system provide the pages of new memory, on several threads, and returns `start`. The
// contents are undefined.
CISTERN_API void* populate(void* start, std::size_t bytes);

// A vector to overwrite. std::vector<T>(count) would take page faults and write zeros on one
// thread, for many times as long as a transfer takes. This one is copied from its own storage,
// which for elements that a device can hold is a memmove that moves nothing.
template <class T>
std::vector<T> fresh_vector(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  T* const storage = static_cast<T*>(populate(values.data(), count * sizeof(T)));
  values.assign(storage, storage + count);
  return values;
}

}  // namespace cistern::detail
