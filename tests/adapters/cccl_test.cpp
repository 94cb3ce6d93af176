// The resources for CUDA C++, as far as a host compiler can take them. thrust_test.cu has the rest.
#include <cistern/cuda.hpp>

#include <cstring>

#include "programs/expect.h"

namespace mr = cuda::mr;

static_assert(mr::resource_with<cistern::cuda_device_resource, mr::device_accessible>);
static_assert(!mr::resource_with<cistern::cuda_device_resource, mr::host_accessible>);
static_assert(
    mr::resource_with<cistern::cuda_pinned_resource, mr::device_accessible, mr::host_accessible>);
static_assert(
    mr::resource_with<cistern::cuda_managed_resource, mr::device_accessible, mr::host_accessible>);

int main() {
  const cuda::stream_ref stream{cudaStreamPerThread};
  mr::any_resource<mr::device_accessible> on_device{cistern::cuda_device_resource{}};
  mr::any_resource<mr::host_accessible> pinned{cistern::cuda_pinned_resource{}};

  void* const block = on_device.allocate(stream, 100, 4096);
  auto* const text = static_cast<char*>(pinned.allocate_sync(100, 1));
  EXPECT(reinterpret_cast<std::uintptr_t>(block) % 4096 == 0);
  OK(cistern_stream_copy_async(stream.get(), "there and back", block, 15));
  OK(cistern_stream_copy(stream.get(), block, text, 15));
  EXPECT(std::strcmp(text, "there and back") == 0);
  on_device.deallocate(stream, block, 100, 4096);
  pinned.deallocate_sync(text, 100, 1);

  try {
    std::ignore = on_device.allocate(stream, std::size_t{1} << 45U, 256);
  } catch (const std::bad_alloc& failure) {
    return std::strstr(failure.what(), "32 TiB") != nullptr ? 0 : 1;
  }
  return 1;
}
