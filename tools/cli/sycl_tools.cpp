#include "cli/sycl_tools.hpp"

#include <dlfcn.h>

#include "cli/installation.hpp"

namespace cistern::cli {

const sycl_tools& sycl_tools::load() {
  const std::string path = private_files() / "libcistern_sycl_tools.so";
  void* const module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr)
    throw unsupported{fmt::format("this command needs a Cistern with SYCL: {}", dlerror())};
  return *static_cast<const sycl_tools*>(dlsym(module, "cistern_sycl_tools"));
}

}  // namespace cistern::cli
