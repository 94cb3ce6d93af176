#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct gzFile_s;

namespace cistern::core {

// The lines of a text file, plain or gzipped, ended by LF, CRLF or CR.
class line_reader {
public:
  line_reader(std::string path, std::size_t longest_line);

  // Valid until the next call.
  std::optional<std::string_view> next();

  [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

  // Whether the latest line had a line ending. Only a file's last can lack one.
  [[nodiscard]] bool terminated() const { return terminated_; }

  // Throws invalid_argument, naming the file and the latest line.
  [[noreturn]] void fail(const std::string& cause) const;

private:
  bool refill();

  std::string path_;
  std::size_t longest_line_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  std::vector<char> buffer_;
  std::string_view unread_;
  std::uint64_t line_number_ = 0;
  int status_ = 0;  // zlib's first complaint
  bool terminated_ = true;
  bool after_return_ = false;
};

}  // namespace cistern::core
