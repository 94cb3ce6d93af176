// expect_error() for the test programs that do without a framework. C++17.
#pragma once

#include <sycl/sycl.hpp>

#include <string>

namespace cistern {

// Whether `action` throws a sycl::exception whose message holds `words`.
template <class Action>
bool is_refused(Action action, const std::string& words) {
  try {
    static_cast<void>(action());
    return false;
  } catch (const sycl::exception& failure) {
    return std::string{failure.what()}.find(words) != std::string::npos;
  }
}

}  // namespace cistern
