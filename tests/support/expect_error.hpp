#pragma once

#include <gtest/gtest.h>
#include <cistern/error.hpp>

#include <initializer_list>
#include <source_location>
#include <string>

namespace cistern {

// Expects `action` to throw an Error whose message holds every one of `words`.
template <class Error, class Action>
void expect_error(Action action, std::initializer_list<std::string> words = {},
                  std::source_location caller = std::source_location::current()) {
  const testing::ScopedTrace trace{caller.file_name(), static_cast<int>(caller.line()),
                                   "expected an error here"};
  try {
    static_cast<void>(action());
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& failure) {
    const std::string message = failure.what();
    for (const std::string& word : words) {
      EXPECT_NE(message.find(word), std::string::npos)
          << '"' << word << "\" is not in: " << message;
    }
  }
}

}  // namespace cistern
