// Tables, numbers and progress, for people.
#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace cistern::cli {

// With thousands separators: "18,900", "1.10".
std::string format_number(double value, int decimals = 0);

// Prints rows in columns. `alignment` has an l or an r for each.
void print_table(const std::vector<std::vector<std::string>>& rows, std::string_view alignment);

// One line on standard error that appears only on a terminal, and only once a task proves slow.
class progress {
public:
  progress() = default;
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress();

  void show(const std::string& status);
  void show(const std::string& task, double fraction_done);

private:
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds{500};
  bool shown_ = false;
};

}  // namespace cistern::cli
