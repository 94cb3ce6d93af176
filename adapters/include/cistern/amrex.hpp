/// @file
/// An AMReX `Arena` on Cistern, for AMReX's SYCL backend. C++17; every failure is a
/// `sycl::exception`.
#pragma once

#include <AMReX_Arena.H>
#include <AMReX_GpuDevice.H>
#include <AMReX_ParmParse.H>
#include <cistern/usm.hpp>

#include <algorithm>
#include <vector>

namespace cistern {

/// Give it to `MFInfo().SetArena()` or to a `BaseFab`. A block may be freed while kernels still use
/// it, so a temporary needs no `Elixir`. The free follows all of AMReX's own streams, and every
/// external stream under which an arena has been made, has allocated or has freed.
///
/// Make it after `amrex::Initialize`. After `amrex::Finalize` it can still free, but not allocate.
class amrex_arena final : public amrex::Arena {
  using gpu = amrex::Gpu::Device;

public:
  /// Its blocks are put down to `place`, since AMReX does not say what they are for.
  explicit amrex_arena(cistern_kind kind = CISTERN_KIND_DEVICE,
                       usm::call_site place = usm::call_site::current())
      : own_streams_{own_streams()},
        streams_{gpu::syclContext(), gpu::syclDevice()},
        kind_{kind},
        place_{place} {
    for (const sycl::queue& stream : own_streams_) usm::add_queue(stream);
    add_external_stream();
    if (kind == CISTERN_KIND_DEVICE) arena_info.SetDeviceMemory();
    if (kind == CISTERN_KIND_PINNED) arena_info.SetHostAlloc();
    if (kind == CISTERN_KIND_HOST) arena_info.SetCpuMemory();
  }

  /// Allocates a block that any stream may use at once.
  [[nodiscard]] void* alloc(std::size_t bytes) override {
    if (!amrex::Initialized() || gpu::syclContext() != own_streams_.front().get_context()) {
      throw sycl::exception{sycl::errc::invalid,
                            "this amrex_arena has outlived amrex::Finalize; make a new one"};
    }
    add_external_stream();
    return usm::allocate(streams_, kind_, bytes, place_);
  }

  /// Frees a block after the work so far on those streams, without blocking.
  void free(void* block) override {
    add_external_stream();
    usm::check(cistern_deallocate(streams_, block));
  }

  /// Gives unused memory back to the driver, and returns how many bytes that was.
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
  // numGpuStreams() says 1 in a single-stream region and under an external stream, so the count
  // comes from the parameter that AMReX records, within the limits that AMReX sets on it.
  static std::vector<sycl::queue> own_streams() {
    int count = 0;
    if (amrex::ParmParse{"amrex"}.query("max_gpu_streams", count) == 0)
      throw sycl::exception{sycl::errc::invalid, "make an amrex_arena after amrex::Initialize"};
    std::vector<sycl::queue> streams;
    for (int i = 0; i < std::clamp(count, 1, AMREX_GPU_MAX_STREAMS); ++i)
      streams.push_back(gpu::streamQueue(i));
    return streams;
  }

  // AMReX shows an external stream only while it is the current one.
  void add_external_stream() const {
    if (!amrex::Initialized()) return;
    const sycl::queue& current = gpu::streamQueue();
    if (std::find(own_streams_.begin(), own_streams_.end(), current) == own_streams_.end())
      usm::add_queue(current);
  }

  std::vector<sycl::queue> own_streams_;
  usm::handle streams_;
  cistern_kind kind_;
  usm::call_site place_;
};

}  // namespace cistern
