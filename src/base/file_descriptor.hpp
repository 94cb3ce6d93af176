#pragma once

#include <unistd.h>

namespace cistern::core {

// Closes it, unless it is negative.
class file_descriptor {
public:
  explicit file_descriptor(int number) : number_{number} {}
  file_descriptor(const file_descriptor&) = delete;
  file_descriptor& operator=(const file_descriptor&) = delete;
  ~file_descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }

private:
  int number_;
};

}  // namespace cistern::core
