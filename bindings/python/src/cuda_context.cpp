#include "cuda_context.hpp"

#include <dlfcn.h>
#include <cistern/error.hpp>

#include <string>

namespace cistern::python {
namespace {

// Null on a machine without the driver. Loading the driver does not start it.
template <class Function>
Function* cuda_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

void* current_cuda_context() {
  static auto* const get_current = cuda_function<int(void**)>("cuCtxGetCurrent");
  void* context = nullptr;
  return get_current != nullptr && get_current(&context) == 0 ? context : nullptr;
}

}  // namespace

cuda_context_guard::cuda_context_guard() : original_{current_cuda_context()} {}

cuda_context_guard::~cuda_context_guard() {
  if (current_cuda_context() != original_) cuda_function<int(void*)>("cuCtxSetCurrent")(original_);
}

void synchronize_cuda_context() {
  if (const int status = cuda_function<int()>("cuCtxSynchronize")(); status != 0)
    throw sycl_error{"cuCtxSynchronize failed with status " + std::to_string(status)};
}

}  // namespace cistern::python
