#include "trace/read/input.hpp"

#include <zlib.h>
#include <cistern/error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::core {

input::input(std::string path, const read_limits& limits)
    : most{limits},
      path_{std::move(path)},
      file_{gzopen(path_.c_str(), "rb"), gzclose},
      buffer_(limits.line + 256 * KiB) {
  if (!file_) fail(std::generic_category().message(errno));
  gzbuffer(file_.get(), 128 * KiB);
  measure();
  refill();
  if (unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
  if (unread_.starts_with("\xFF\xFE") || unread_.starts_with("\xFE\xFF")) {
    fail("the file is UTF-16; save it as UTF-8");
  }
}

void input::measure() {
  constexpr std::size_t best_compression = 1032;
  constexpr std::size_t title_lines = 1000;
  std::error_code not_a_plain_file;
  const std::size_t size = std::filesystem::file_size(path_, not_a_plain_file);
  const bool is_packed = gzdirect(file_.get()) == 0;
  if (not_a_plain_file || size * (is_packed ? best_compression : 1) <= most.free_expansion) return;
  if (size > most.bytes) fail(fmt::format("the file is larger than {}", format_size(most.bytes)));

  for (std::size_t lines = 0; refill(); unread_ = {}) {
    lines += static_cast<std::size_t>(std::ranges::count(unread_, '\n'));
    if (lines > most.events + title_lines)
      fail(fmt::format("the file has more than {} lines, the limit on events", most.events));
  }
  gzrewind(file_.get());
  bytes_read_ = 0;
}

std::optional<std::string_view> input::next_line() {
  if (after_return_ && (!unread_.empty() || refill()) && unread_.front() == '\n') {
    unread_.remove_prefix(1);
  }
  const auto line_length = [&] {
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    return static_cast<std::size_t>(std::ranges::find_if(unread_, ends_line) - unread_.begin());
  };
  std::size_t length = line_length();
  while (length == unread_.size() && length <= most.line && refill()) length = line_length();
  if (unread_.empty()) return std::nullopt;

  ++line_number_;
  if (length > most.line)
    fail(fmt::format("the line is longer than {} bytes{}{}", most.line,
                     line_number_ == 1 ? ". " : "", line_number_ == 1 ? accepted_formats : ""));
  const std::string_view line = unread_.substr(0, length);
  terminated_ = length < unread_.size();
  after_return_ = terminated_ && unread_[length] == '\r';
  unread_.remove_prefix(length + (terminated_ ? 1 : 0));
  return line;
}

bool input::refill() {
  const std::size_t kept = unread_.size();
  if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const int got =
      gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(buffer_.size() - kept));
  unread_ = {buffer_.data(), kept + static_cast<std::size_t>(std::max(got, 0))};
  if (status_ == Z_OK) gzerror(file_.get(), &status_);  // the next read may forget it
  bytes_read_ += unread_.size() - kept;
  if (bytes_read_ > most.bytes)
    fail(fmt::format("the file holds more than {}", format_size(most.bytes)));
  if (bytes_read_ > most.free_expansion && gzdirect(file_.get()) == 0 &&
      bytes_read_ / most.expansion > static_cast<std::size_t>(gzoffset(file_.get()))) {
    fail(fmt::format(
        "the file unpacks to more than {} and {} times its size, which no real trace does; "
        "if it is one, unpack it first",
        format_size(most.free_expansion), most.expansion));
  }
  if (got > 0) return true;

  if (status_ == Z_OK) return false;
  if (status_ == Z_ERRNO) fail(std::generic_category().message(errno));
  if (line_number_ != 0) ++line_number_;
  fail(status_ == Z_BUF_ERROR ? "the compressed file is cut short"
                              : "the compressed data is corrupt");
}

void input::fail(const std::string& cause) const {
  throw invalid_argument{line_number_ == 0
                             ? fmt::format("{}: {}", path_, cause)
                             : fmt::format("{}, line {}: {}", path_, line_number_, cause)};
}

}  // namespace cistern::core
