#include "trace/csv.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace cistern::core {

bool split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  for (std::size_t start = 0; start <= line.size();) {
    std::size_t first = start;
    while (first < line.size() && line[first] == ' ') ++first;
    std::size_t end = first;
    if (first < line.size() && line[first] == '"') {
      while (end < line.size() && line[end] == '"') {  // a doubled quote reopens the field
        end = line.find('"', end + 1);
        if (end++ == std::string_view::npos) return false;
      }
      fields.push_back(trimmed(line.substr(first + 1, end - first - 2)));
      const std::size_t closed =
          std::exchange(end, std::min(line.find(separator, end), line.size()));
      if (!trimmed(line.substr(closed, end - closed)).empty()) return false;
    } else {
      end = std::min(line.find(separator, end), line.size());
      fields.push_back(trimmed(line.substr(first, end - first)));
    }
    start = end + 1;
  }
  return true;
}

void append_text_field(std::string& line, std::string_view text) {
  if (text.empty()) return;
  constexpr std::string_view hex = "0123456789abcdef";
  line += "\"'";
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    const bool would_be_trimmed = c == ' ' && i + 1 == text.size();
    if (c >= ' ' && c != '"' && c != '\\' && !would_be_trimmed) continue;
    line += text.substr(copied, i - copied);
    line += c == '"' ? std::string{"\"\""} : std::string{'\\', 'x', hex[c / 16], hex[c % 16]};
    copied = i + 1;
  }
  line.append(text.substr(copied)) += '"';
}

std::string decode_text_field(std::string_view field) {
  if (field.starts_with('\'')) field.remove_prefix(1);
  std::string text;
  while (!field.empty()) {
    const auto escaped = field.starts_with("\\x") && field.size() >= 4
                             ? to_unsigned(field.substr(2, 2), 16)
                             : std::nullopt;
    text += escaped ? static_cast<char>(*escaped) : field.front();
    const std::size_t plain = field.starts_with("\"\"") ? 2 : 1;
    field.remove_prefix(escaped ? 4 : plain);
  }
  return text;
}

}  // namespace cistern::core
