#include "trace/read/pytorch_stacks.hpp"

#include <algorithm>
#include <ranges>

namespace cistern::core {

// A profile gives paths from their entry of sys.path on, and a snapshot gives them whole.
frame_role role_of_python_file(std::string_view path) {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  const auto starts = [&](std::string_view part) { return path.starts_with(part); };
  const auto tops = {"torch/",       "<frozen ",  "<eval_with_key>", "contextlib.py", "copy.py",
                     "functools.py", "typing.py", "threading.py",    "runpy.py"};
  const auto folders = {"-packages/torch/", "-packages\\torch\\", "/pytorch/torch/",
                        "/torchinductor_"};
  if (std::ranges::any_of(tops, starts) || std::ranges::any_of(folders, has))
    return frame_role::runtime;
  if (has("-packages/") || has("-packages\\")) return frame_role::library;
  return has("/lib/python3") ? frame_role::runtime : frame_role::user;
}

const pytorch_frame* pytorch_stacks::intern(const std::string& text, const pytorch_frame& frame) {
  const auto [known, is_new] = frames_.try_emplace(text, frame);
  pytorch_frame& f = known->second;
  if (is_new) {
    using enum trace_frame::origin;
    const bool only_calls_a_module = f.role == frame_role::runtime && text.ends_with("_call_impl");
    const auto from = f.role == frame_role::native || only_calls_a_module ? plumbing : library;
    f.number = events_.add_frame({text, f.role == frame_role::user ? user : from});
  }
  return &f;
}

trace_site pytorch_stacks::site_of(std::span<const pytorch_frame* const> frames) {
  trace_site site;
  for (const pytorch_frame* f : frames) site.stack.push_back(f->number);

  auto namer = std::ranges::min_element(frames, {}, &pytorch_frame::role);
  if (namer != frames.end() && (*namer)->role > frame_role::annotation) namer = frames.end();
  if (namer != frames.end()) site.place = (*namer)->place;

  // A user's line inside a node, such as a hook's, says more than the node does.
  const bool has_own_line = namer != frames.end() && (*namer)->role <= frame_role::library;
  const auto outermost = has_own_line ? namer : frames.end();
  if (const auto node =
          std::ranges::find(frames.begin(), outermost, frame_role::backward, &pytorch_frame::role);
      node != outermost) {
    namer = node;
    if (!has_own_line) site.place = "backward pass";
  }

  if (namer != frames.end()) site.label = (*namer)->label;
  for (const pytorch_frame* f :
       std::ranges::subrange{frames.begin(), namer} | std::views::reverse) {
    if (site.label.empty() && f->role == frame_role::operation) site.label = f->label;
  }
  return site;
}

}  // namespace cistern::core
