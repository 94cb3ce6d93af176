#include "devices/cuda/driver.hpp"

#include <dlfcn.h>

namespace cistern::on_cuda {
namespace {

handle current_context() {
  handle context = nullptr;
  if (cu().CtxGetCurrent) cu().CtxGetCurrent.attempt(&context);  // fails until the driver starts
  return context;
}

}  // namespace

void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  return library != nullptr ? dlsym(library, name) : nullptr;
}

const driver_api& cu() {
  static const driver_api functions;
  return functions;
}

std::string describe(status result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  cu().GetErrorName.attempt(result, &name);
  cu().GetErrorString.attempt(result, &meaning);
  if (name == nullptr || meaning == nullptr)
    return fmt::format("error {}", fmt::underlying(result));
  return fmt::format("{} ({})", name, meaning);
}

void throw_missing(const char* function) {
  throw unsupported{
      fmt::format("NVIDIA's driver has no {}; install one for CUDA 12.0 or later", function)};
}

void throw_failure(const char* function, status result) {
  const std::string message = fmt::format("{} failed with {}", function, describe(result));
  if (result == status::out_of_memory) throw out_of_memory{"out of memory: " + message};
  throw driver_error{message};
}

context_scope::context_scope() : callers_{current_context()} {}

// A failure here is met again, and reported, by the call that follows.
context_scope::context_scope(handle context) : context_scope{} {
  constexpr int relaxed = 2;
  if (context != callers_) cu().CtxSetCurrent.attempt(context);
  cu().ThreadExchangeStreamCaptureMode.attempt(&callers_capture_mode_.emplace(relaxed));
}

context_scope::~context_scope() {
  if (callers_capture_mode_) cu().ThreadExchangeStreamCaptureMode.attempt(&*callers_capture_mode_);
  if (current_context() != callers_) cu().CtxSetCurrent.attempt(callers_);
}

}  // namespace cistern::on_cuda
