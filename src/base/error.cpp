// The messages of the checks that the public headers make.
#include <cistern/error.hpp>

#include "base/text.hpp"

namespace cistern::detail {

void throw_too_many(std::size_t count, std::size_t element_size) {
  throw out_of_range{fmt::format(
      "the size overflows: {} elements of {} bytes are more than any address space holds", count,
      element_size)};
}

void throw_outside(std::size_t offset, std::size_t count, std::size_t size) {
  throw out_of_range{
      fmt::format("{} elements at offset {} do not fit in a range of {}", count, offset, size)};
}

void throw_unequal(std::size_t from, std::size_t to) {
  throw out_of_range{fmt::format(
      "cannot copy {} elements to a range of {}; take a subview to make the lengths equal", from,
      to)};
}

}  // namespace cistern::detail
