// Small text helpers shared by the parsers and the error messages.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cistern::core {

std::string_view trimmed(std::string_view text);

// Lower case with all white space removed: the form in which names are compared.
std::string folded(std::string_view text);

std::vector<std::string_view> split(std::string_view text, char separator);

// The whole of `text` as an unsigned number, or nothing.
std::optional<std::uint64_t> to_unsigned(std::string_view text, int base = 10);

// A path's last part.
inline std::string_view file_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

// Input made fit for a message: in quotes, cut to length, control characters replaced.
std::string excerpt(std::string_view text);

// One line on standard error, for what cannot be reported any other way.
void warn(std::string_view message) noexcept;

// For destructors, where a failure can only be printed.
[[gnu::always_inline]] inline void warn_on_failure(auto step) noexcept {
  try {
    step();
  } catch (const std::exception& failure) {
    warn(failure.what());
  }
}

}  // namespace cistern::core
