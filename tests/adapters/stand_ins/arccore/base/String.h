#pragma once

#include <string>
#include <string_view>

namespace Arcane {

struct String {
  [[nodiscard]] std::string_view toStdStringView() const { return text; }
  std::string text;
};

}  // namespace Arcane
