// libCEED's shape, in C++17: two objects on one device, a switch to the caller's queue, and arrays
// that change owners.
#include <cistern/libceed.hpp>

#include <iostream>

namespace ceed = cistern::libceed;
namespace usm = cistern::usm;

int main(int argc, char** argv) try {
  const char* const resource = argc > 1 ? argv[1] : "auto";
  const auto on_error = [](const sycl::exception_list& errors) {
    for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
  };
  sycl::queue first = ceed::make_queue(resource, on_error);
  sycl::queue second = ceed::make_queue(resource, on_error);
  const sycl::context context = first.get_context();
  constexpr std::size_t count = 1000;

  auto* const given = ceed::own(sycl::malloc_device<double>(count, first), context);
  auto* const result = usm::malloc_device<double>(count, second.get_device(), context);
  usm::fill(first, given, 1.0, count);

  sycl::queue callers{context, first.get_device(), sycl::property::queue::in_order{}};
  ceed::set_stream(first, &callers);
  first.parallel_for(count, [=](sycl::id<1> i) { result[i] = given[i] + 1; });
  usm::free(given, context);

  double* const taken = ceed::take(result, context);
  double last = 0;
  usm::copy(second, taken + count - 1, &last, 1);
  sycl::free(taken, context);
  std::cout << resource << " computed " << last << '\n';
  return first == callers && last == 2 ? 0 : 1;
} catch (const sycl::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 2;
}
