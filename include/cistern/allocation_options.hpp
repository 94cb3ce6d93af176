/// @file
/// The particulars of one allocation.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string_view>

namespace cistern {

/// When a new block may first be touched.
enum class readiness : std::uint8_t {
  automatic,    ///< In queue order for device memory; idle for memory that the host can touch.
  queue_order,  ///< Only by work submitted to the allocating queue afterwards.
  idle,         ///< At once, by anyone.
};

/// The line of source that made an allocation.
struct source_line {
  /// Unknown.
  constexpr source_line() = default;
  /// Cistern copies `file_name` if it needs it.
  constexpr source_line(const char* file_name, unsigned line_number) noexcept
      : file{file_name}, line{line_number} {}
  constexpr source_line(std::source_location here) noexcept
      : source_line{here.file_name(), here.line()} {}

  const char* file = "";  ///< Empty if it is unknown.
  unsigned line = 0;      ///< 0 if it is unknown.
};

/// The particulars of one allocation.
struct allocation_options {
  std::size_t alignment = 256;  ///< A power of two. No block is aligned to less than 256.
  /// Who may touch the new block at once.
  readiness ready = readiness::automatic;
  std::string_view label{};  ///< Names the block in findings, traces and reports.
  /// The line that findings, traces and reports give for the block.
  source_line place = std::source_location::current();
};

}  // namespace cistern
