#pragma once

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace cistern::core {

// A loaded shared library.
struct library {
  std::string path;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool contains(std::uintptr_t code) const { return code >= start && code < end; }

  // The first whose file name starts with `prefix`; its path is empty if there is none.
  static library find(std::string_view prefix) {
    struct search {
      std::string_view prefix;
      library found;
    } s{prefix, {}};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* state) {
          auto& [wanted, found] = *static_cast<search*>(state);
          const std::string_view name = info->dlpi_name;
          if (!name.substr(name.rfind('/') + 1).starts_with(wanted)) return 0;
          found = {std::string{name}, info->dlpi_addr, info->dlpi_addr};
          for (const auto& segment : std::span{info->dlpi_phdr, info->dlpi_phnum}) {
            found.end = std::max(found.end, info->dlpi_addr + segment.p_vaddr + segment.p_memsz);
          }
          return 1;
        },
        &s);
    return s.found;
  }
};

}  // namespace cistern::core
