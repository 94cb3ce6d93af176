#include "intercept/call_stack.hpp"

#include <gtest/gtest.h>

namespace cistern::intercept {
namespace {

// The "library" is the one place that a call returns to.
library around(const void* return_address) {
  const auto code = reinterpret_cast<std::uintptr_t>(return_address);
  return {"", code, code + 1};
}

struct probe {
  [[gnu::noinline]] void ask() {
    if (wanted.start == 0) wanted = around(__builtin_return_address(0));
    found += is_called_by(wanted) ? 1 : 0;
  }

  library wanted;
  int found = 0;
};

TEST(CallStack, ChainsOfEqualDepthThatDifferInOneCallAreToldApart) {
  probe p;
  for (int round = 1; round <= 3; ++round) {
    p.ask();
    EXPECT_EQ(p.found, round);
    p.ask();
    EXPECT_EQ(p.found, round);
  }
}

}  // namespace
}  // namespace cistern::intercept
