#include "engine/memory/call_sites.hpp"

#include <mutex>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::engine {

std::uint16_t call_sites::tag_of(const allocation_options& options) {
  const std::lock_guard lock{lock_};
  if (!options.label.empty()) {
    const auto known = by_label_.find(options.label);
    return known != by_label_.end() ? known->second : add(options);
  }
  if (options.place.line == 0) return 0;
  const auto known = by_place_.find({options.place.line, options.place.file});
  return known != by_place_.end() ? known->second : add(options);
}

std::uint16_t call_sites::add(const allocation_options& options) {
  if (sites_.size() > UINT16_MAX) return 0;
  const auto tag = static_cast<std::uint16_t>(sites_.size());
  const call_site& site = sites_.emplace_back(call_site::of(options));
  return site.label.empty() ? by_place_[{site.line, site.file}] = tag : by_label_[site.label] = tag;
}

call_site call_sites::site_of(std::uint16_t tag) {
  const std::lock_guard lock{lock_};
  return sites_[tag];
}

source_line call_sites::lasting(source_line place) {
  const std::uint16_t tag = tag_of({.place = place});
  const std::lock_guard lock{lock_};
  return {sites_[tag].file.c_str(), sites_[tag].line};
}

std::string call_sites::describe_largest(const std::map<std::uint16_t, std::size_t>& bytes_by_tag) {
  if (bytes_by_tag.empty() || bytes_by_tag.rbegin()->first == 0) return {};
  std::multimap<std::size_t, std::uint16_t, std::greater<>> largest;
  for (const auto& [tag, bytes] : bytes_by_tag) largest.emplace(bytes, tag);
  std::string text;
  int left = 5;
  for (auto holder = largest.begin(); holder != largest.end() && left-- != 0; ++holder) {
    const call_site site = site_of(holder->second);
    std::string name = "unlabelled blocks";
    if (site.line != 0) name = fmt::format("{}:{}", core::file_name(site.file), site.line);
    if (!site.label.empty()) name = core::excerpt(site.label);
    text += fmt::format("{}{} in {}", text.empty() ? ". The largest holders: " : ", ",
                        core::format_size(holder->first), name);
  }
  return text;
}

}  // namespace cistern::engine
