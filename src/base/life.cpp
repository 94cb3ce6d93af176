#include "base/life.hpp"

#include <cistern/error.hpp>

#include <dlfcn.h>

namespace cistern::core {

std::atomic<bool> forked{false};
std::atomic<bool> exiting{false};

void throw_forked() {
  throw unsupported{
      "this process was forked after a device was opened, and no runtime survives "
      "that; fork before using Cistern, or exec in the child"};
}

void keep_loaded(const void* code) {
  Dl_info library{};
  if (dladdr(code, &library) != 0)
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

}  // namespace cistern::core
