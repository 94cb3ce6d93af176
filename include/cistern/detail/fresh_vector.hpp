/// @file
/// Not for direct use.
#pragma once

#include <cistern/export.h>

#include <cstddef>
#include <vector>

namespace cistern::detail {

// Has the system provide the pages of new memory, on several threads. The contents are undefined.
CISTERN_API void populate(void* start, std::size_t bytes);

// As std::vector<T>(count). Of a large one, that spends most of its time on page faults.
template <class T>
std::vector<T> fresh_vector(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  populate(values.data(), count * sizeof(T));
  values.resize(count);
  return values;
}

}  // namespace cistern::detail
