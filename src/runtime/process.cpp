#include "runtime/process.hpp"

#include <pthread.h>

namespace cistern::detail {

void watch_for_fork() {
  static std::once_flag once;
  std::call_once(once, [] { pthread_atfork(nullptr, nullptr, [] { forked = true; }); });
}

void throw_forked() {
  throw unsupported{
      "this process was forked after a device was opened, and SYCL does not survive "
      "that; fork before using Cistern, or exec in the child"};
}

}  // namespace cistern::detail
