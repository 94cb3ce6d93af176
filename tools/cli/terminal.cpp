#include "cli/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/text.hpp"

namespace cistern::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

}  // namespace

std::string format_number(double value, int decimals) {
  std::string text = fmt::format("{:.{}f}", value, decimals);
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  for (std::size_t end = std::min(text.find('.'), text.size()); end > 3 + sign; end -= 3)
    text.insert(end - 3, 1, ',');
  return text;
}

void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      line += (alignment[i] == 'r' ? padding + row[i] : row[i] + padding) + "  ";
    }
    std::cout << line.substr(0, line.find_last_not_of(' ') + 1) << '\n';
  }
}

progress::~progress() {
  if (shown_) std::cerr << erase_line << std::flush;
}

void progress::show(const std::string& status) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_ || isatty(STDERR_FILENO) == 0) return;
  next_ = now + std::chrono::milliseconds{100};
  shown_ = true;
  std::cerr << erase_line << status << std::flush;
}

void progress::show(const std::string& task, double fraction_done) {
  show(task + ": " + std::to_string(static_cast<int>(100 * fraction_done)) + '%');
}

}  // namespace cistern::cli
