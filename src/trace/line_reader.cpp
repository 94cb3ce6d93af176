#include "trace/line_reader.hpp"

#include <zlib.h>
#include <cistern/error.hpp>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::core {

line_reader::line_reader(std::string path, std::size_t longest_line)
    : path_{std::move(path)},
      longest_line_{longest_line},
      file_{gzopen(path_.c_str(), "rb"), gzclose},
      buffer_(longest_line + 256 * KiB) {
  if (!file_) fail(std::generic_category().message(errno));
  refill();
  if (unread_.starts_with("\xEF\xBB\xBF")) unread_.remove_prefix(3);
  if (unread_.starts_with("\xFF\xFE") || unread_.starts_with("\xFE\xFF")) {
    fail("the file is UTF-16; save it as UTF-8");
  }
}

std::optional<std::string_view> line_reader::next() {
  if (after_return_ && (!unread_.empty() || refill()) && unread_.front() == '\n') {
    unread_.remove_prefix(1);
  }
  const auto line_length = [&] {
    const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
    return static_cast<std::size_t>(std::ranges::find_if(unread_, ends_line) - unread_.begin());
  };
  std::size_t length = line_length();
  while (length == unread_.size() && length <= longest_line_ && refill()) length = line_length();
  if (unread_.empty()) return std::nullopt;

  ++line_number_;
  if (length > longest_line_) fail(concat("the line is longer than ", longest_line_, " bytes"));
  const std::string_view line = unread_.substr(0, length);
  terminated_ = length < unread_.size();
  after_return_ = terminated_ && unread_[length] == '\r';
  unread_.remove_prefix(length + (terminated_ ? 1 : 0));
  return line;
}

bool line_reader::refill() {
  const std::size_t kept = unread_.size();
  if (kept != 0) std::memmove(buffer_.data(), unread_.data(), kept);
  const int got =
      gzread(file_.get(), buffer_.data() + kept, static_cast<unsigned>(buffer_.size() - kept));
  unread_ = {buffer_.data(), kept + static_cast<std::size_t>(std::max(got, 0))};
  if (status_ == Z_OK) gzerror(file_.get(), &status_);  // the next read may forget it
  if (got > 0) return true;

  if (status_ == Z_OK) return false;
  if (status_ == Z_ERRNO) fail(std::generic_category().message(errno));
  ++line_number_;
  fail(status_ == Z_BUF_ERROR ? "the compressed file is cut short"
                              : "the compressed data is corrupt");
}

void line_reader::fail(const std::string& cause) const {
  throw invalid_argument{line_number_ == 0 ? concat(path_, ": ", cause)
                                           : concat(path_, ", line ", line_number_, ": ", cause)};
}

}  // namespace cistern::core
