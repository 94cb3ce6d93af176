#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "trace/read/input.hpp"

namespace cistern::core {

// The plain data of a Python pickle, of protocol 2 to 5: numbers, text, lists, tuples and
// dictionaries. Nothing is imported or called, and a file that asks for that is refused.
class pickle {
public:
  // Objects refer to each other by number, so sharing and cycles cost nothing.
  using object = std::uint32_t;
  static constexpr object none = 0;

  // Throws invalid_argument.
  explicit pickle(input& file);

  [[nodiscard]] object root() const { return root_; }

  // Each gives nothing for an object of another type.
  [[nodiscard]] std::optional<std::int64_t> integer(object o) const;
  [[nodiscard]] std::string_view text(object o) const;
  [[nodiscard]] std::span<const object> items(object sequence) const;
  [[nodiscard]] object at(object dictionary, std::string_view key) const;

private:
  class parser;

  enum class type : std::uint8_t { other, integer, text, sequence, dictionary };
  struct node {
    type what = type::other;
    std::uint32_t length = 0;
    std::int64_t value = 0;  // the number itself, or where its text or its members are
  };

  std::deque<node> nodes_{node{}};
  std::string text_;
  std::deque<std::vector<object>> members_;  // a dictionary's keys and values alternate
  object root_ = none;
};

}  // namespace cistern::core
