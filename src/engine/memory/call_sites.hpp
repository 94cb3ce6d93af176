#pragma once

#include <cistern/allocation_options.hpp>

#include <array>
#include <deque>
#include <map>
#include <string>

#include "base/spin_lock.hpp"

namespace cistern::engine {

// What names a block in findings, traces and errors. It owns its text, since the code that
// allocated may have been unloaded by the time that it is read.
struct call_site {
  static call_site of(const allocation_options& options) {
    return {std::string{options.label}, options.place.file, options.place.line};
  }
  // They borrow this object's text.
  [[nodiscard]] allocation_options options(std::size_t alignment) const {
    return {.alignment = alignment, .label = label, .place = {file.c_str(), line}};
  }

  std::string label;
  std::string file;
  unsigned line = 0;
};

// Numbers the sites that allocate, so that a block can say in two bytes who holds it. Thread-safe.
class call_sites {
public:
  // A label, if there is one, names the site. 0 for neither a label nor a line, and once the
  // numbers have run out.
  std::uint16_t tag_of(const allocation_options& options);
  call_site site_of(std::uint16_t tag);
  // The same line, with a file name that lasts as long as the process.
  source_line lasting(source_line place);

  // A sentence about the sites that hold most; empty if none has a name.
  std::string describe_largest(const std::map<std::uint16_t, std::size_t>& bytes_by_tag);

private:
  std::uint16_t add(const allocation_options& options);

  core::spin_lock lock_;
  std::deque<call_site> sites_{1};
  std::map<std::string_view, std::uint16_t> by_label_;
  std::map<std::pair<unsigned, std::string_view>, std::uint16_t> by_place_;
};

}  // namespace cistern::engine
