/// @file
/// The library's kernels, compiled by SYCL. Not for direct use: see <cistern/kernels.hpp>.
#pragma once

#include <cistern/export.h>
#include <cistern/detail/kernel_bodies.hpp>
#include <cistern/portability.hpp>

#include <sycl/sycl.hpp>

namespace cistern::detail {

/// The kernels as one binary has compiled them.
class kernel_set {
public:
  [[nodiscard]] virtual bool runs_on(const sycl::device& device) const = 0;
  /// Makes a kernel the command of a group.
  virtual void launch(sycl::handler& group, const kernels::any& kernel) const = 0;

protected:
  ~kernel_set() = default;
};

CISTERN_API void add_kernels(const kernel_set& set);
CISTERN_API void remove_kernels(const kernel_set& set) noexcept;

/// `Binary` makes the kernels' names differ between the library and a program.
template <class Binary, class Kernel>
void launch_kernel(sycl::handler& group, const Kernel& body) {
  group.parallel_for(sycl::range<1>{body.items}, [body](sycl::id<1> item) { body(item[0]); });
}

template <class Binary>
class compiled_kernels final : public kernel_set {
public:
  [[nodiscard]] bool runs_on(const sycl::device& device) const override {
    return is_compiled_for<Binary>(device);
  }
  void launch(sycl::handler& group, const kernels::any& kernel) const override {
    std::visit([&](const auto& body) { launch_kernel<Binary>(group, body); }, kernel);
  }
};

}  // namespace cistern::detail
