#pragma once

#include <string>
#include <string_view>

namespace cistern::core {

// PyTorch's profiler and Umpire write a program's names into JSON without escaping them. This
// escapes such strings, and leaves valid JSON as it is.
class json_mender {
public:
  // Appends the mended start of `text` to `out`, and returns how much of `text` that was. Unless
  // `is_last`, it leaves an end that it cannot judge yet, for the next call to start with.
  std::size_t mend(std::string_view text, bool is_last, std::string& out);

private:
  bool after_colon_ = false;
};

}  // namespace cistern::core
