// Stands in for the functions of DPC++'s libsycl that give a program the driver's own handles, or
// take one from it. With those it can submit work that no SYCL queue knows of.
#include "intercept/shim.hpp"

namespace cistern::intercept {
namespace {

// Each takes at most six addresses or integers, and returns one.
using handle_function = void*(void*, void*, void*, void*, void*, void*);

void* note_and_call(handle_function* pass_through, auto... arguments) {
  const nested call;
  if (call.route() != nullptr) call.route()->note_native_handle();
  return pass_through(arguments...);
}

}  // namespace
}  // namespace cistern::intercept

#define CISTERN_NATIVE_HANDLE(symbol)                                               \
  extern "C" void* symbol(void* a, void* b, void* c, void* d, void* e, void* f) {   \
    static auto* const pass_through =                                               \
        cistern::intercept::original<cistern::intercept::handle_function>(#symbol); \
    return cistern::intercept::note_and_call(pass_through, a, b, c, d, e, f);       \
  }

#pragma GCC visibility push(default)
// clang-format off
// NOLINTBEGIN(bugprone-reserved-identifier)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V15queue9getNativeERi)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V15queue3getEv)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V17context9getNativeEv)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V17context3getEv)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V16device9getNativeEv)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V114interop_handle14getNativeQueueERi)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V114interop_handle16getNativeContextEv)
CISTERN_NATIVE_HANDLE(_ZNK4sycl3_V114interop_handle15getNativeDeviceEv)
CISTERN_NATIVE_HANDLE(_ZN4sycl3_V16detail12make_contextEmRKSt8functionIFvNS0_14exception_listEEENS0_7backendEbRKSt6vectorINS0_6deviceESaISA_EE)
// NOLINTEND(bugprone-reserved-identifier)
// clang-format on
#pragma GCC visibility pop
