#pragma once

#include <cistern/kind.hpp>
#include <sycl/sycl.hpp>

#include <optional>
#include <span>

#include "heap/block.hpp"

namespace cistern::detail {

// Writes and reads check mode's patterns in idle memory of any kind, and waits until that is done.
//
// It does without the device where it can, because a free may not submit and a CPU device's threads
// may all be running the user's kernels. SYCL forbids the host to dereference device memory even
// on a CPU, so there it has the operating system copy, if a trial shows that the device agrees.
class painter {
public:
  painter(const sycl::context& context, const sycl::device& device, kind memory);

  [[nodiscard]] bool is_beside(const sycl::queue& q) const;
  [[nodiscard]] bool works_on_host() const { return !queue_ || system_can_copy_; }

  void paint(core::range memory, unsigned char pattern);

  // The first address that no longer holds the pattern.
  std::optional<core::address> first_change(core::range memory, unsigned char pattern);

private:
  void read(core::address from, std::span<unsigned char> to);

  sycl::context context_;
  sycl::device device_;
  std::optional<sycl::queue> queue_;  // unless the host may touch the memory
  bool system_can_copy_ = false;
};

}  // namespace cistern::detail
