/// @file
/// Transfers between files and memory of any kind.
///
/// Each follows all earlier work of its queue, and moves the range's bytes as they are. An offset
/// counts bytes. However large the range, a transfer takes a bounded amount of host memory.
#pragma once

#include <cistern/export.h>
#include <cistern/pageable.hpp>

#include <cstdint>
#include <filesystem>

namespace cistern {

namespace untyped {

/// As cistern::read_file().
CISTERN_API void read_file(queue_ref q, const std::filesystem::path& path, region to,
                           std::uint64_t offset);
/// As cistern::write_file().
CISTERN_API void write_file(queue_ref q, region from, const std::filesystem::path& path,
                            std::uint64_t offset);
/// As cistern::read_file_in_background().
CISTERN_API std::future<void> read_file_in_background(queue_ref q,
                                                      const std::filesystem::path& path, region to,
                                                      std::uint64_t offset);
/// As cistern::write_file_in_background().
CISTERN_API std::future<void> write_file_in_background(queue_ref q, region from,
                                                       const std::filesystem::path& path,
                                                       std::uint64_t offset);

}  // namespace untyped

/// Fills a range from a file, and returns when it is full.
/// @throws file_error if the file cannot be read. If it is missing or short, nothing was written.
template <writable_range To>
void read_file(queue_ref q, const std::filesystem::path& path, To&& to, std::uint64_t offset = 0) {
  untyped::read_file(q, path, detail::region_of(to), offset);
}

/// Writes a range to a file, and returns when the system has all of it. It creates the file if need
/// be and never truncates it, so several processes can each write a part.
/// @throws file_error if the file cannot be written. Any part of the range may then be in it.
template <memory_range From>
  requires std::is_trivially_copyable_v<element_of<From>>
void write_file(queue_ref q, From&& from, const std::filesystem::path& path,
                std::uint64_t offset = 0) {
  untyped::write_file(q, detail::region_of(from), path, offset);
}

/// As read_file(), but it runs as copy_in_background() does. wait() throws any file_error.
template <writable_range To>
background_copy read_file_in_background(queue_ref q, const std::filesystem::path& path, To&& to,
                                        std::uint64_t offset = 0) {
  return background_copy{untyped::read_file_in_background(q, path, detail::region_of(to), offset)};
}

/// As write_file(), but it runs as copy_in_background() does. Later work may read the range, and a
/// pooled block may be freed meanwhile. wait() throws any file_error.
template <lasting_range From>
  requires std::is_trivially_copyable_v<element_of<From>>
background_copy write_file_in_background(queue_ref q, From&& from,
                                         const std::filesystem::path& path,
                                         std::uint64_t offset = 0) {
  return background_copy{
      untyped::write_file_in_background(q, detail::region_of(from), path, offset)};
}

}  // namespace cistern
