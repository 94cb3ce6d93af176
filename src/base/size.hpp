// Byte counts: arithmetic, parsing and printing.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <string_view>

namespace cistern::core {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;
inline constexpr std::size_t huge_page = 2 * MiB;  // of the host
inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

// `unit` is a power of two in both.
constexpr std::size_t round_down(std::size_t value, std::size_t unit) {
  return value & ~(unit - 1);
}
constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return round_down(value + unit - 1, unit);
}

constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }
constexpr std::size_t saturating_sub(std::size_t a, std::size_t b) { return a > b ? a - b : 0; }

// "4096", "512MiB", "1.5 GB". Throws invalid_argument.
std::size_t parse_size(std::string_view text);

// A size, or a share of `whole` such as "80%". A trailing "/ranks" divides it by `sharers`.
std::size_t parse_budget(std::string_view text, std::size_t whole, std::size_t sharers = 1);

// "512 B", "1.50 GiB".
std::string format_size(std::size_t bytes);

// The least size from `bytes` up that survives being printed and parsed again.
std::size_t round_up_to_printable(std::size_t bytes);

}  // namespace cistern::core
