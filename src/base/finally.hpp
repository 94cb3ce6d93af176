#pragma once

#include <exception>

#include "base/text.hpp"

namespace cistern::core {

// Runs a step at the end of its scope. The step's own failure can only be printed.
template <class Step>
class finally {
public:
  explicit finally(Step step) : step_{std::move(step)} {}
  finally(const finally&) = delete;
  finally& operator=(const finally&) = delete;
  ~finally() { warn_on_failure(std::move(step_)); }

private:
  Step step_;
};

// The same, but only if an exception ends the scope.
[[nodiscard]] auto undo_on_failure(auto step) {
  return finally{[step, before = std::uncaught_exceptions()] {
    if (std::uncaught_exceptions() > before) step();
  }};
}

}  // namespace cistern::core
