// Whether a library is among the callers of the running code.
#pragma once

#include <unwind.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "intercept/protocol.hpp"

namespace cistern::intercept {

// A chain of calls that passes through no such library. Unwinding costs microseconds, but a chain
// is recognised again by finding the same return addresses in the same places on the stack.
class call_chain {
public:
  // Unwinds the frames above `base`. True if one is the library's.
  bool trace(const void* base, const library& wanted) {
    struct search {
      call_chain& chain;
      const library& wanted;
      bool found = false;
    } s{*this, wanted};
    base_ = base;
    depth_ = 0;
    _Unwind_Backtrace(
        [](_Unwind_Context* frame, void* state) {
          auto& [chain, sought, found] = *static_cast<search*>(state);
          found = sought.contains(_Unwind_GetIP(frame));
          chain.note(_Unwind_GetCFA(frame), _Unwind_GetIP(frame));
          return found ? _URC_END_OF_STACK : _URC_NO_REASON;
        },
        &s);
    if (s.found) base_ = nullptr;
    return s.found;
  }

  [[nodiscard]] bool is_running(const void* base) const {
    return base == base_ && std::ranges::all_of(std::span{calls_}.first(depth_), &call::is_intact);
  }

private:
  struct call {
    const std::uintptr_t* place;
    std::uintptr_t return_address;

    [[nodiscard]] bool is_intact() const { return *place == return_address; }
  };

  // A chain that is too deep, or keeps its return addresses elsewhere, is never recognised.
  void note(std::uintptr_t stack_pointer, std::uintptr_t return_address) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const call c{reinterpret_cast<const std::uintptr_t*>(stack_pointer) - 1, return_address};
    if (base_ == nullptr || return_address == 0 || c.place < base_) return;
    if (depth_ < calls_.size() && c.is_intact()) {
      calls_[depth_++] = c;
    } else {
      base_ = nullptr;
    }
  }

  const void* base_ = nullptr;
  std::size_t depth_ = 0;
  std::array<call, 48> calls_{};
};

// Always ask about the same library.
[[gnu::noinline]] inline bool is_called_by(const library& wanted) {
  thread_local std::array<call_chain, 8> known;
  thread_local std::size_t oldest = 0;
  const void* const base = __builtin_frame_address(0);
  if (std::ranges::any_of(known, [&](const call_chain& c) { return c.is_running(base); }))
    return false;
  return known[oldest++ % known.size()].trace(base, wanted);
}

}  // namespace cistern::intercept
