#pragma once

#include <unistd.h>

#include <utility>

namespace cistern::core {

// Closes it, unless it is negative.
class file_descriptor {
public:
  explicit file_descriptor(int number) : number_{number} {}
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor() { close(); }

  // False, with errno set, if that reported an error.
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

  [[nodiscard]] int get() const { return number_; }

private:
  int number_;
};

}  // namespace cistern::core
