// The kernels of the tools, in the form of <cistern/detail/kernel_bodies.hpp>.
#pragma once

#include <algorithm>
#include <cstdint>
#include <variant>

namespace cistern::cli::kernels {

// Takes time, and then stores a word that is never 0. Each round needs the one before, so no
// compiler can shorten the loop.
struct spin {
  static constexpr const char* name = "cistern_spin";
  std::uint32_t* sink;
  std::uint32_t rounds;
  std::size_t items = 1;

  void operator()(std::size_t /*item*/) const {
    std::uint32_t x = rounds;
    for (std::uint32_t i = 0; i < rounds; ++i) x = (x ^ (x >> 7U)) * 2654435761U + i;
    *sink = x | 1U;
  }
};

// Adds 1 to every element of a sum, by way of a temporary.
struct add_one {
  static constexpr const char* name = "cistern_add_one";
  float* sum;
  float* temporary;
  std::size_t items;

  void operator()(std::size_t i) const {
    temporary[i] = sum[i] + 1;
    sum[i] = temporary[i];
  }
};

// Writes a number to a block's 4-byte words or, if it has none, to its bytes. Given a `mismatch`,
// it checks them instead, and stores the number there if one differs.
struct stamp {
  static constexpr const char* name = "cistern_stamp";

  void* block;
  std::size_t bytes;
  std::uint32_t number;
  std::uint32_t* mismatch;
  // Unless this is 0, only the words of the first and the last page of so many, and the first word
  // of every other. A CPU would take minutes over the terabytes that a trace allocates.
  std::size_t per_page;

  std::size_t count = bytes / 4;
  bool is_sparse = per_page != 0 && count > 2 * per_page;
  std::size_t to_page = is_sparse ? -reinterpret_cast<std::uintptr_t>(block) / 4 % per_page : 0;
  std::size_t samples = is_sparse ? 2 * per_page + (count - to_page - 1) / per_page + 1 : count;
  std::size_t items =
      per_page != 0 ? 1 + samples / 4096 : std::clamp<std::size_t>(samples, 1, 1U << 20U);

  void operator()(std::size_t item) const {
    auto* const words = static_cast<std::uint32_t*>(block);
    for (std::size_t i = 0; count == 0 && i < bytes; ++i)
      visit(static_cast<std::uint8_t*>(block)[i]);
    for (std::size_t i = item; i < samples; i += items) visit(words[place_of(i)]);
  }

  [[nodiscard]] std::size_t place_of(std::size_t sample) const {
    if (!is_sparse || sample < per_page) return sample;
    if (sample < 2 * per_page) return count - 2 * per_page + sample;
    return to_page + (sample - 2 * per_page) * per_page;
  }

  // Several work-items may report at once. Any one of their numbers will do.
  template <class Unit>
  void visit(Unit& unit) const {
    if (mismatch == nullptr) {
      unit = static_cast<Unit>(number);
    } else if (unit != static_cast<Unit>(number)) {
      *mismatch = number;
    }
  }
};

using any = std::variant<spin, add_one, stamp>;

}  // namespace cistern::cli::kernels
