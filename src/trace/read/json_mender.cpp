#include "trace/read/json_mender.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/size.hpp"

namespace cistern::core {
namespace {

constexpr std::size_t no_quote = std::string_view::npos;
constexpr std::size_t longest_mended = 64 * KiB;
constexpr std::string_view json_space = " \t\r\n";

std::string_view after(std::string_view text, std::size_t characters) {
  return text.substr(std::min(text.find_first_not_of(json_space, characters), text.size()));
}

// By JSON's rules. `text` starts inside a string.
std::size_t closing_quote(std::string_view text) {
  for (std::size_t i = 0; i < text.size(); i += text[i] == '\\' ? 2U : 1U) {
    if (text[i] == '"') return i;
  }
  return no_quote;
}

// Whether what follows a quote is what follows a member's value: another key, or the object's end.
bool ends_member(std::string_view text, std::size_t quote) {
  const std::string_view mark = after(text, quote + 1);
  const std::string_view next = after(mark, 1);
  if (mark.starts_with('}')) return next.empty() || next.substr(0, 1).find_first_of(",}]") == 0;
  if (!mark.starts_with(',') || !next.starts_with('"')) return false;
  const std::size_t key = closing_quote(next.substr(1));
  return key != no_quote && after(next, key + 2).starts_with(':');
}

// A name may itself look like JSON, so it runs to the last quote on its line that could end it. It
// never takes in what the writers put after a name, nor the start of another event.
std::size_t intended_closing_quote(std::string_view text) {
  constexpr std::array beyond{R"("pid":)", R"("tags":)", R"("ph":)", R"("[memory]")"};
  std::size_t last = no_quote;
  for (std::size_t i = 0; i < std::min(text.size(), longest_mended); ++i) {
    if (text[i] == '\n' && last != no_quote) break;
    if (text[i] != '"') continue;
    if (std::ranges::any_of(beyond, [&](auto key) { return text.substr(i).starts_with(key); }))
      break;
    if (ends_member(text, i)) last = i;
  }
  return last;
}

bool is_valid_string(std::string_view quoted) {
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c < 0x80 && c != '\\'; };
  return std::ranges::all_of(quoted, is_plain) || nlohmann::json::accept(quoted);
}

}  // namespace

std::size_t json_mender::mend(std::string_view text, bool is_last, std::string& out) {
  const std::size_t stop = is_last ? text.size() : saturating_sub(text.size(), longest_mended);
  for (std::size_t at = 0;;) {
    const std::size_t open = std::max(at, std::min(text.find('"', at), stop));
    const std::string_view between = text.substr(at, open - at);
    if (const std::size_t mark = between.find_last_not_of(json_space); mark != no_quote)
      after_colon_ = between[mark] == ':';
    out += between;
    if (open >= stop) return open;

    const std::string_view rest = text.substr(open + 1);
    std::size_t length = closing_quote(rest);
    if (!is_last && length >= stop - open) return open;
    const bool is_whole = length != no_quote && (!after_colon_ || ends_member(rest, length));
    if (!is_whole) length = intended_closing_quote(rest);
    if (length == no_quote) {  // the parser will say what is wrong
      out += text.substr(open);
      return text.size();
    }
    if (const auto quoted = text.substr(open, length + 2); is_whole && is_valid_string(quoted)) {
      out += quoted;
    } else {
      out += nlohmann::json(rest.substr(0, length))
                 .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    }
    at = open + length + 2;
  }
}

}  // namespace cistern::core
