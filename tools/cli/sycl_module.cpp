// What the module of sycl_tools.hpp exports.
#include "cli/sycl_tools.hpp"

namespace cistern::cli {

extern "C" CISTERN_API const sycl_tools cistern_sycl_tools{doctor, bench, device_name,
                                                           available_allocators, replay_on_device};

}  // namespace cistern::cli
