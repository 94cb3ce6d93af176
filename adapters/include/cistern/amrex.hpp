/// @file
/// An AMReX `Arena` on Cistern, for AMReX's SYCL backend. C++17; every failure is a
/// `sycl::exception`.
#pragma once

#include <AMReX_Arena.H>
#include <AMReX_GpuDevice.H>
#include <cistern/usm.hpp>

namespace cistern {

/// Give it to `MFInfo().SetArena()` or to a `BaseFab`. A block may be freed while kernels on any of
/// AMReX's streams still use it, so a temporary needs no `Elixir`.
///
/// Make it after `amrex::Initialize`, and destroy it before `amrex::Finalize`.
class amrex_arena final : public amrex::Arena {
  using gpu = amrex::Gpu::Device;

public:
  explicit amrex_arena(cistern_kind kind = CISTERN_KIND_DEVICE)
      : streams_{gpu::syclContext(), gpu::syclDevice()}, kind_{kind} {
    for (int i = 0; i < gpu::numGpuStreams(); ++i) usm::add_queue(gpu::streamQueue(i));
    if (kind == CISTERN_KIND_DEVICE) arena_info.SetDeviceMemory();
    if (kind == CISTERN_KIND_PINNED) arena_info.SetHostAlloc();
    if (kind == CISTERN_KIND_HOST) arena_info.SetCpuMemory();
  }

  [[nodiscard]] void* alloc(std::size_t bytes) override {
    return usm::allocate(streams_, kind_, bytes);
  }

  void free(void* block) override { usm::check(cistern_deallocate(streams_, block)); }

  std::size_t freeUnused() override {
    const std::size_t before = statistics().reserved_bytes;
    usm::check(cistern_trim(streams_, kind_, 0));
    return before - std::min(before, statistics().reserved_bytes);
  }

  /// Of the pool that all arenas of this kind share.
  [[nodiscard]] cistern_statistics statistics() const {
    cistern_statistics result{};
    usm::check(cistern_get_statistics(streams_, kind_, &result));
    return result;
  }

private:
  usm::handle streams_;
  cistern_kind kind_;
};

}  // namespace cistern
