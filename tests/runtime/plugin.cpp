// A shared library with hidden symbols. The test loads two copies of it.
#include <cistern/memory.hpp>
#include <cistern/pool.hpp>

extern "C" CISTERN_API std::size_t reserved_by_default_pool() {
  return cistern::default_pool(cistern::device{}).stats().reserved_bytes;
}

extern "C" CISTERN_API std::size_t replace_default_pool() {
  const cistern::pool replacement{cistern::device{}};
  replacement.reserve(std::size_t{6} << 20U);
  cistern::set_default_pool(replacement);
  return replacement.stats().reserved_bytes;
}

extern "C" CISTERN_API std::size_t leak_a_block() {
  return cistern::allocate<char>(cistern::queue{cistern::device{}}, 77) != nullptr ? 77 : 0;
}
