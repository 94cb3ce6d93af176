#include "trace/read/table.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "trace/csv.hpp"

namespace cistern::core {
namespace {

// A spreadsheet may write 1024 as "1024.00". "1.024" could be a thousand and twenty-four, so
// three zeros are refused with it.
std::string_view without_zero_decimals(std::string_view number) {
  const std::size_t point = number.find_first_of(".,");
  if (point == std::string_view::npos) return number;
  const std::string_view decimals = number.substr(point + 1);
  return decimals == "0" || decimals == "00" ? number.substr(0, point) : number;
}

}  // namespace

table::table(input& lines) : lines_{lines} {
  constexpr std::uint64_t longest_title = 100;
  while (const auto line = lines_.next_line()) {
    for (const char separator : {',', ';', '\t', '|'}) {
      if (try_header(*line, separator)) return;
    }
    if (lines_.line_number() > longest_title) break;
  }
  fail(lines_.line_number() == 0 ? "the file is empty"
                                 : fmt::format("found no header up to here. {}", accepted_formats));
}

bool table::try_header(std::string_view line, char separator) {
  if (!split_fields(line, separator, fields_)) return false;
  positions_.fill(absent);
  std::string_view repeated;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    if (!fields_[i].empty()) width_ = i + 1;
    const auto* const name = std::ranges::find(names, folded(fields_[i]));
    if (name == names.end()) continue;
    std::size_t& known = positions_.at(static_cast<std::size_t>(name - names.begin()));
    const bool is_optional = name - names.begin() < static_cast<std::ptrdiff_t>(column::action);
    if (known != absent && !is_optional) repeated = *name;
    known = std::min(known, i);
  }
  const bool is_log = has(column::action) && has(column::pointer);
  const bool is_lifetimes = has(column::lower) && has(column::upper);
  if (!is_log && !is_lifetimes) return false;
  if (!has(column::size)) fail("the header has no Size column");
  if (!repeated.empty())
    fail(fmt::format("the header has two columns named {}", excerpt(repeated)));
  separator_ = separator;
  return true;
}

bool table::repeats_header() const {
  const std::string_view size = text(column::size);
  return size.size() == 4 && size.front() > '9' && folded(size) == "size";
}

bool table::next_row() {
  while (const auto line = lines_.next_line()) {
    const bool quotes_closed = split_fields(*line, separator_, fields_);
    // A row may start with # too: an id, or a spreadsheet's error.
    if (trimmed(*line).starts_with('#') && !to_unsigned(text(column::size))) continue;
    if (is_recorded() && !lines_.terminated() &&
        (!quotes_closed || text(column::version).empty())) {
      interrupted_line_ = lines_.line_number();
      break;
    }
    if (!quotes_closed) fail("a quote is never closed, or text follows a closing quote");
    const auto is_blank = [](std::string_view field) { return field.empty(); };
    if (std::ranges::all_of(fields_, is_blank) || repeats_header()) continue;

    if (fields_.size() < width_) {
      fail(fmt::format("the row is cut short: it has {} of {} fields", fields_.size(), width_));
    }
    if (!std::all_of(fields_.begin() + static_cast<std::ptrdiff_t>(width_), fields_.end(),
                     is_blank)) {
      fail(fmt::format("the row has more fields than the header's {}", width_));
    }
    return true;
  }
  return false;
}

std::uint64_t table::number(column c) const {
  if (const auto value = to_unsigned(text(c))) return *value;
  if (const auto value = to_unsigned(without_zero_decimals(text(c)))) return *value;
  reject(c, "a whole number in plain digits");
}

std::uint64_t table::hexadecimal(column c) const {
  std::string_view digits = text(c);
  if (digits.starts_with("0x") || digits.starts_with("0X")) digits.remove_prefix(2);
  if (const auto value = to_unsigned(digits, 16)) return *value;
  if (folded(digits) == "(nil)") return 0;
  reject(c, "a hexadecimal address");
}

void table::reject(column c, std::string_view expected) const {
  fail(fmt::format("the {} is {}; expected {}", names.at(static_cast<std::size_t>(c)),
                   excerpt(text(c)), expected));
}

}  // namespace cistern::core
