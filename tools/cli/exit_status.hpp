#pragma once

#include <cistern/error.hpp>

#include <iostream>

#include "base/text.hpp"

namespace cistern::cli {

inline constexpr int exit_failed = 1;
inline constexpr int exit_bad_input = 2;

// Runs a command, and turns what it throws into a message and a status.
int exit_status_of(auto command) {
  const auto fail = [](const std::exception& failure, int status) {
    core::warn(failure.what());
    return status;
  };
  try {
    const int status = command();
    if (!std::cout.flush()) throw operation_failed{"cannot write to standard output"};
    return status;
  } catch (const invalid_argument& failure) {
    return fail(failure, exit_bad_input);
  } catch (const device_not_found& failure) {
    return fail(failure, exit_bad_input);
  } catch (const out_of_memory& failure) {
    return fail(failure, exit_failed);
  } catch (const std::bad_alloc&) {
    return fail(operation_failed{"this process ran out of host memory"}, exit_failed);
  } catch (const std::exception& failure) {
    return fail(failure, exit_failed);
  }
}

}  // namespace cistern::cli
