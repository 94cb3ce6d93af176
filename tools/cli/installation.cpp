#include "cli/installation.hpp"

namespace cistern::cli {
namespace {

namespace fs = std::filesystem;

// `installed` is relative to the program's folder, or absolute. A program in the build tree must
// not use it: it may lead nowhere, or to the files of an earlier installation.
fs::path locate(const char* in_build_tree, const char* installed) {
  const fs::path folder = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path build_tree = folder / CISTERN_BUILD_TREE;
  const bool is_built_here = fs::exists(build_tree / "cistern-build-tree");
  return (is_built_here ? build_tree / in_build_tree : folder / installed).lexically_normal();
}

}  // namespace

fs::path shipped_traces() { return locate("share/cistern/traces", CISTERN_TRACES); }
fs::path private_files() { return locate("lib/cistern", CISTERN_PRIVATE_FILES); }

}  // namespace cistern::cli
