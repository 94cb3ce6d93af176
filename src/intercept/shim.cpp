// Finds the program's SYCL runtime, and the router that was built for it.
#include "intercept/shim.hpp"

#include <atomic>

namespace cistern::intercept {
namespace {

std::atomic<bool> was_called{false};

const library& runtime() {
  static const auto* const found = new library{find_runtime()};
  return *found;
}

void give_up(const std::string& why) { write_journal(unserved, why); }

const router* load_router() {
  was_called = true;
  const bool is_usual = !library::find(CISTERN_RUNTIME).path.empty();
  if (!is_usual && library::find(CISTERN_PREVIEW_RUNTIME).path.empty()) {
    give_up("this runtime's version is not supported. The program uses " + runtime().path +
            ", and Cistern was built for " CISTERN_RUNTIME
            "; build it with the program's compiler");
    return nullptr;
  }
  const std::string own = library::find("libcistern_preload").path;
  const std::string file = own.substr(0, own.rfind('/') + 1) +
                           (is_usual ? "libcistern_router.so" : "libcistern_router_preview.so");
  char* const path = realpath(file.c_str(), nullptr);
  void* const handle = path != nullptr ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : nullptr;
  std::free(path);  // NOLINT(cppcoreguidelines-no-malloc)
  if (handle != nullptr) return static_cast<const router*>(dlsym(handle, "cistern_router"));
  const char* const cause = dlerror();
  give_up("the router does not load with this runtime's version: " +
          (cause != nullptr ? cause : file + " is missing"));
  return nullptr;
}

[[gnu::destructor, maybe_unused]] void explain_silence() {
  if (was_called) return;
  if (!library::find("libacpp-rt").path.empty() || !library::find("libhipSYCL-rt").path.empty()) {
    give_up("the program uses AdaptiveCpp, whose USM calls are compiled into it");
  } else if (const library found = find_runtime(); !found.path.empty()) {
    give_up("a process loaded " + found.path +
            ", but called none of its functions that Cistern knows");
  }
}

}  // namespace

void* original_symbol(const char* name) {
  static void* const handle = dlopen(runtime().path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return dlsym(handle, name);
}

const router* the_router() {
  static const router* const loaded = load_router();
  return loaded;
}

}  // namespace cistern::intercept
