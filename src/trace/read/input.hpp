#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "trace/read/reader.hpp"

struct gzFile_s;

namespace cistern::core {

// A file, plain or gzipped, as lines or as bytes. What it returns is valid until the next call.
class input {
public:
  // A file that could pass the limits on size or lines is measured first, in constant memory.
  input(std::string path, const read_limits& limits);

  // Some of what comes next; empty at the end.
  std::string_view peek() { return !unread_.empty() || refill() ? unread_ : std::string_view{}; }
  void skip(std::size_t bytes) { unread_.remove_prefix(bytes); }

  // Lines end with LF, CRLF or CR.
  std::optional<std::string_view> next_line();
  [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

  // Whether the latest line had a line ending. Only a file's last can lack one.
  [[nodiscard]] bool terminated() const { return terminated_; }

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::uint64_t position() const { return bytes_read_ - unread_.size(); }

  // Throws invalid_argument, naming the file and the latest line, if any.
  [[noreturn]] void fail(const std::string& cause) const;

  const read_limits& most;

private:
  void measure();
  bool refill();

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::uint64_t bytes_read_ = 0;
  std::uint64_t line_number_ = 0;
  int status_ = 0;  // zlib's first complaint
  bool terminated_ = true;
  bool after_return_ = false;
};

}  // namespace cistern::core
