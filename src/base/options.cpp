#include "base/options.hpp"

namespace cistern::core::options {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view accepted) {
  throw invalid_argument{fmt::format("{} is not {}", excerpt(text), accepted)};
}

}  // namespace

std::string parse_text(std::string_view text) { return std::string{text}; }

bool parse_switch(std::string_view text) {
  const std::string word = folded(text);
  if (word == "1" || word == "on" || word == "yes" || word == "true") return true;
  if (word == "0" || word == "off" || word == "no" || word == "false") return false;
  refuse(text, "on, off, 1 or 0");
}

std::size_t parse_count(std::string_view text) {
  if (const auto count = to_unsigned(trimmed(text))) return *count;
  refuse(text, "a whole number");
}

std::string parse_budget_text(std::string_view text) {
  if (!text.empty()) parse_budget(text, GiB);
  return std::string{text};
}

bool parse_is_virtual(std::string_view text) {
  const std::string word = folded(text);
  if (word != "slabs" && word != "virtual") refuse(text, "slabs or virtual");
  return word == "virtual";
}

context_choice parse_context(std::string_view text) {
  const std::string word = folded(text);
  if (word == "auto") return context_choice::automatic;
  if (word == "own") return context_choice::own;
  if (word == "shared") return context_choice::shared;
  refuse(text, "auto, own or shared");
}

}  // namespace cistern::core::options
