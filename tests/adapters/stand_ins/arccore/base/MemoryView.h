#pragma once

#include <cstddef>
#include <span>

namespace Arcane {

struct ConstMemoryView {
  [[nodiscard]] std::span<const std::byte> bytes() const { return range; }
  std::span<const std::byte> range;
};

}  // namespace Arcane
