// libCEED's shape: a device from a resource string, and a switch to the caller's queue.
#include <cistern/cistern.hpp>

#include <iostream>

int main(int argc, char** argv) {
  const std::string resource =
      argc > 1 ? argv[1] : "/" + cistern::device{}.info().type + "/sycl/ref:device_id=0";
  try {
    const cistern::device device{resource};
    std::cout << cistern::resource_root(resource) << " runs on " << device.info().name << '\n';
    cistern::buffer<double> vector{device, 1000, 1.0};  // follows the device's default queue

    sycl::queue callers{device.sycl_context(), device.sycl_device(),
                        sycl::property::queue::in_order{}};
    device.set_default_queue(cistern::queue{callers});
    callers.parallel_for(vector.size(), [v = vector.view()](sycl::id<1> i) { v[i] += 1; });
    return vector.get_queue().sycl_queue() == callers && vector.get(999) == 2 ? 0 : 1;
  } catch (const cistern::error& failure) {
    std::cerr << failure.what() << '\n';
    return 2;
  }
}
