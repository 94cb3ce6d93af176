// RMM's pool, from release 26.06 on.
#include <rmm/cuda_device.hpp>
#include <rmm/mr/cuda_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "replay/peers.hpp"

namespace cistern::cli {
namespace {

struct counted_driver {
  void* allocate(cuda::stream_ref stream, std::size_t bytes, std::size_t alignment) const {
    ++*calls;
    return rmm::mr::cuda_memory_resource{}.allocate(stream, bytes, alignment);
  }
  void deallocate(cuda::stream_ref stream, void* pointer, std::size_t bytes,
                  std::size_t alignment) const noexcept {
    rmm::mr::cuda_memory_resource{}.deallocate(stream, pointer, bytes, alignment);
  }
  [[nodiscard]] void* allocate_sync(std::size_t bytes, std::size_t alignment) const {
    ++*calls;
    return rmm::mr::cuda_memory_resource{}.allocate_sync(bytes, alignment);
  }
  void deallocate_sync(void* pointer, std::size_t bytes, std::size_t alignment) const noexcept {
    rmm::mr::cuda_memory_resource{}.deallocate_sync(pointer, bytes, alignment);
  }
  bool operator==(const counted_driver&) const = default;
  [[maybe_unused]] friend void get_property(const counted_driver&, cuda::mr::device_accessible) {}

  std::uint64_t* calls;
};

class rmm_target final : public cuda_target {
public:
  using cuda_target::cuda_target;

  void* allocate(const core::trace_event& e) override {
    try {
      return pool_.allocate(stream_of(e), e.bytes, core::granule);
    } catch (const std::bad_alloc&) {
      return require_block(nullptr, e);
    }
  }
  void deallocate(const core::trace_event& e, void* pointer) override {
    pool_.deallocate(stream_of(e), pointer, e.bytes, core::granule);
  }
  [[nodiscard]] std::uint64_t driver_calls() const override { return calls_; }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override { return pool_.pool_size(); }
  core::replay_result replay(const core::trace& t, const core::replay_options& how) override {
    return core::replay(t, *this, how);
  }

private:
  [[nodiscard]] cuda::stream_ref stream_of(const core::trace_event& e) const {
    return static_cast<cudaStream_t>(streams_[e.stream]);
  }

  const rmm::cuda_set_device_raii on_its_card_{rmm::cuda_device_id{setting.on.facts.ordinal}};
  std::uint64_t calls_ = 0;
  rmm::mr::pool_memory_resource pool_{counted_driver{&calls_}, 0};
};

}  // namespace

CISTERN_API target* cistern_make_rmm_peer(const replay_setting& in) { return new rmm_target{in}; }

}  // namespace cistern::cli
