// What the shim's stand-ins share. It includes no SYCL header and links no SYCL library.
#pragma once

#include <dlfcn.h>

#include <utility>

#include "intercept/protocol.hpp"

namespace cistern::intercept {

// The function that the program would have called.
void* original_symbol(const char* name);

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(original_symbol(name));
}

// Null, with the reason in the journal, if there is none for the program's runtime.
const router* the_router();

// Lives during a call. The router and the runtime make calls of their own, which must pass through.
class nested {
public:
  nested() : was_inside_{std::exchange(inside, true)} {}
  nested(const nested&) = delete;
  nested& operator=(const nested&) = delete;
  ~nested() { inside = was_inside_; }

  [[nodiscard]] const router* route() const { return was_inside_ ? nullptr : the_router(); }

private:
  static inline thread_local bool inside = false;
  bool was_inside_;
};

}  // namespace cistern::intercept
