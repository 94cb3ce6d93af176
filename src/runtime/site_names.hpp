#pragma once

#include <cistern/memory.hpp>

#include <array>
#include <map>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/size.hpp"
#include "base/spin_lock.hpp"
#include "base/text.hpp"

namespace cistern::detail {

// Numbers the labels and source lines that allocate, so that a block can say in two bytes who holds
// it. Thread-safe.
class site_names {
public:
  // A label, if there is one, names the site. 0 once the numbers have run out.
  std::uint16_t tag_of(const allocation_options& options) {
    const std::lock_guard lock{lock_};
    if (!options.label.empty()) return number(labels_, options.label, core::excerpt);
    if (options.place.line == 0) return 0;
    recent_line& known = lines_[options.place.line % lines_.size()];
    if (known.place.line != options.place.line || known.place.file != options.place.file) {
      const auto name =
          fmt::format("{}:{}", core::file_name(options.place.file), options.place.line);
      known = {options.place, number(places_, name, [](auto text) { return std::string{text}; })};
    }
    return known.tag;
  }

  // A sentence about the sites that hold most; empty if none has a name.
  std::string describe_largest(const std::map<std::uint16_t, std::size_t>& bytes_by_tag) {
    std::multimap<std::size_t, std::uint16_t, std::greater<>> largest;
    for (const auto [tag, bytes] : bytes_by_tag) largest.emplace(bytes, tag);
    if (bytes_by_tag.empty() || bytes_by_tag.rbegin()->first == 0) return {};

    std::string text;
    const std::lock_guard lock{lock_};
    int left = 5;
    for (auto site = largest.begin(); site != largest.end() && left-- != 0; ++site) {
      text += fmt::format("{}{} in {}", text.empty() ? ". The largest holders: " : ", ",
                          core::format_size(site->first), names_[site->second]);
    }
    return text;
  }

private:
  using numbers = std::map<std::string, std::uint16_t, std::less<>>;

  struct recent_line {
    source_line place;
    std::uint16_t tag = 0;
  };

  std::uint16_t number(numbers& known, std::string_view key, auto name_for) {
    if (const auto found = known.find(key); found != known.end()) return found->second;
    if (names_.size() > UINT16_MAX) return 0;
    names_.push_back(name_for(key));
    return known[std::string{key}] = static_cast<std::uint16_t>(names_.size() - 1);
  }

  core::spin_lock lock_;
  std::vector<std::string> names_{"unlabelled blocks"};
  numbers labels_;
  numbers places_;
  std::array<recent_line, 61> lines_{};
};

}  // namespace cistern::detail
