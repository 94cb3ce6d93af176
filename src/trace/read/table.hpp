#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "trace/read/input.hpp"

namespace cistern::core {

enum class column : std::uint8_t {
  thread,
  time,
  device,
  action,
  pointer,
  size,
  stream,
  kind,
  alignment,
  label,
  place,
  version,  // an event log
  id,
  lower,
  upper,  // a lifetime table
};

// The rows of a trace file, as people really save one: the header is found below any title, and
// columns are found by name, whatever their order, letter case or separator.
class table {
public:
  explicit table(input& lines);

  [[nodiscard]] bool has(column c) const { return position(c) != absent; }

  // Whether Cistern's recorder wrote this. Another tool's Kind or Version means something else.
  [[nodiscard]] bool is_recorded() const { return has(column::kind) && has(column::version); }

  // The last line, if a recorder was killed in the middle of it; otherwise 0.
  [[nodiscard]] std::uint64_t interrupted_line() const { return interrupted_line_; }

  // Moves to the next row that holds data. False at the end of the file.
  bool next_row();

  // Empty if the table lacks the column.
  [[nodiscard]] std::string_view text(column c) const {
    return position(c) < fields_.size() ? fields_[position(c)] : std::string_view{};
  }

  // These fail on anything but a whole number, and anything but a hexadecimal address.
  [[nodiscard]] std::uint64_t number(column c) const;
  [[nodiscard]] std::uint64_t hexadecimal(column c) const;

  [[noreturn]] void fail(const std::string& cause) const { lines_.fail(cause); }
  [[noreturn]] void reject(column c, std::string_view expected) const;

private:
  static constexpr std::size_t absent = ~std::size_t{0};
  static constexpr std::array<std::string_view, 15> names{
      "thread",    "time",  "device", "action",  "pointer", "size",  "stream", "kind",
      "alignment", "label", "place",  "version", "id",      "lower", "upper"};

  [[nodiscard]] std::size_t position(column c) const {
    return positions_[static_cast<std::size_t>(c)];
  }
  bool try_header(std::string_view line, char separator);
  [[nodiscard]] bool repeats_header() const;

  input& lines_;
  std::uint64_t interrupted_line_ = 0;
  char separator_ = ',';
  std::size_t width_ = 0;  // up to the last named column
  std::array<std::size_t, names.size()> positions_{};
  std::vector<std::string_view> fields_;
};

}  // namespace cistern::core
