#include "base/size.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <optional>

#include "base/text.hpp"

namespace cistern::core {
namespace {

// `number` ("12" or "1.5") times `unit` over `divisor`, rounded down. Exact, unlike a double.
std::optional<std::size_t> scaled(std::string_view number, std::size_t unit, unsigned divisor = 1) {
  __extension__ using wide = unsigned __int128;
  const std::size_t point = std::min(number.find('.'), number.size());
  const std::string_view fraction = number.substr(std::min(point + 1, number.size()));
  const auto digits = to_unsigned(std::string{number.substr(0, point)}.append(fraction));
  if (!digits || fraction.size() > 18) return std::nullopt;

  wide value = wide{*digits} * unit / divisor;
  for (std::size_t place = 0; place < fraction.size(); ++place) value /= 10;
  if (value > unlimited) return std::nullopt;
  return static_cast<std::size_t>(value);
}

// "k", "ki" and "kib" are 1024; "kb" is 1000; and so on up to "p".
std::optional<std::size_t> unit_size(std::string_view unit) {
  if (unit.empty() || unit == "b" || unit == "bytes") return 1;
  const std::size_t power = std::string_view{"kmgtp"}.find(unit.front());
  const std::string_view rest = unit.substr(1);
  const bool known = rest.empty() || rest == "i" || rest == "ib" || rest == "b";
  if (power == std::string_view::npos || !known) return std::nullopt;
  std::size_t size = 1;
  for (std::size_t i = 0; i <= power; ++i) size *= rest == "b" ? 1000U : 1024U;
  return size;
}

}  // namespace

std::size_t parse_size(std::string_view text) {
  const std::string_view size = trimmed(text);
  const std::size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const std::string_view number = size.substr(0, digits);
  const auto unit = unit_size(folded(size.substr(digits)));
  const bool part_of_a_byte = unit == 1U && number.find('.') != std::string_view::npos;
  if (const auto bytes = unit && !part_of_a_byte ? scaled(number, *unit) : std::nullopt) {
    return *bytes;
  }
  throw invalid_argument{
      fmt::format("{} is not a size: give whole bytes below 2^64, or a number with a unit such as "
                  "512MiB or 1.5 GB",
                  excerpt(text))};
}

std::size_t parse_budget(std::string_view text, std::size_t whole, std::size_t sharers) {
  if (const std::size_t slash = text.rfind('/');
      slash != std::string_view::npos && folded(text.substr(slash)) == "/ranks") {
    text = text.substr(0, slash);
  } else {
    sharers = 1;
  }
  text = trimmed(text);
  if (!text.ends_with('%')) return parse_size(text) / sharers;

  const auto share = scaled(trimmed(text.substr(0, text.size() - 1)), whole, 100);
  if (!share || *share > whole) {
    throw invalid_argument{fmt::format("{} is not a share: give 0% to 100%", excerpt(text))};
  }
  return *share / sharers;
}

std::string format_size(std::size_t bytes) {
  if (bytes < KiB) return fmt::format("{} B", bytes);
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  double value = static_cast<double>(bytes) / KiB;
  std::size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.{}f} {}", value, value == std::floor(value) ? 0 : 2, units.at(unit));
}

// Two decimals are a hundredth of the unit, so half of that more is printed as the next one up.
std::size_t round_up_to_printable(std::size_t bytes) {
  std::size_t unit = 1;
  while (bytes / unit >= KiB) unit *= KiB;
  std::size_t printable = parse_size(format_size(bytes));
  for (std::size_t more = bytes; printable < bytes;)
    printable = parse_size(format_size(more += std::max<std::size_t>(unit / 200, 1)));
  return printable;
}

}  // namespace cistern::core
