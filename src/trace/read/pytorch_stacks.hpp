// Call stacks in PyTorch's profiles and snapshots, and the names that they give to blocks.
#pragma once

#include <map>
#include <span>
#include <string>

#include "trace/read/assembler.hpp"

namespace cistern::core {

// The first four can be a block's place, and the earlier is preferred.
enum class frame_role : std::uint8_t {
  user,
  library,     // an installed package
  runtime,     // PyTorch's own Python, and the standard library
  annotation,  // record_function
  backward,    // a node of the backward pass
  operation,
  module,
  native,
};

frame_role role_of_python_file(std::string_view path);

struct pytorch_frame {
  frame_role role = frame_role::native;
  std::string label{};
  std::string place{};
  std::uint32_t number = 0;  // in the recording
};

class pytorch_stacks {
public:
  static constexpr std::size_t deepest = 1024;

  explicit pytorch_stacks(assembler& events) : events_{events} {}

  // The one frame that a stack shows as `text`.
  const pytorch_frame* intern(const std::string& text, const pytorch_frame& frame);

  // Frames come innermost first. The place is the user's own line, if there is one. In a backward
  // pass the label is the node; elsewhere it is that line's function or the operator that it
  // called.
  static trace_site site_of(std::span<const pytorch_frame* const> frames);

private:
  assembler& events_;
  std::map<std::string, pytorch_frame> frames_;
};

}  // namespace cistern::core
