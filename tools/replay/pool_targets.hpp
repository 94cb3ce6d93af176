// Cistern as the target of a replay.
#pragma once

#include "api/c/boundary.hpp"
#include "replay/target.hpp"

namespace cistern::cli {

// Makes a setting's pools the default ones. At its end it puts the former ones back, which also
// trims those that stood in for them.
class as_default_pools {
public:
  explicit as_default_pools(const replay_setting& in) {
    for (const auto& pool : in.pools) {
      former_.push_back(pool->context.default_pool(pool->memory).shared_from_this());
      pool->context.replace_default_pool(pool);
    }
  }
  as_default_pools(const as_default_pools&) = delete;
  as_default_pools& operator=(const as_default_pools&) = delete;
  ~as_default_pools() {
    for (const auto& pool : former_)
      core::warn_on_failure([&] { pool->context.replace_default_pool(pool); });
  }

private:
  std::vector<std::shared_ptr<engine::resource>> former_;
};

// One of the public interfaces, while the setting's pools are the default ones.
class pool_target : public target {
public:
  using target::target;

  [[nodiscard]] std::uint64_t driver_calls() const final { return sum(&statistics::driver_calls); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const final {
    return sum(&statistics::peak_reserved_bytes);
  }

protected:
  [[nodiscard]] kind kind_for(const core::trace_event& e) const {
    return e.memory == kind::host ? setting.host_kind : e.memory;
  }

private:
  [[nodiscard]] std::size_t sum(auto figure) const {
    std::size_t total = 0;
    for (const auto& pool : setting.pools) total += std::invoke(figure, pool->stats());
    return total;
  }
};

inline void require_success(cistern_status status) {
  if (status == CISTERN_SUCCESS) return;
  if (status == CISTERN_OUT_OF_MEMORY) throw out_of_memory{cistern_last_error()};
  throw operation_failed{cistern_last_error(), status};
}

class c_target final : public pool_target {
public:
  explicit c_target(const replay_setting& in) : pool_target{in} {
    for (const queue& q : in.queues) queues_.push_back({q});
  }

  void* allocate(const core::trace_event& e) override {
    const cistern_allocation_options aligned{e.alignment(), CISTERN_READY_AUTOMATIC, nullptr};
    void* pointer = nullptr;
    require_success(cistern_allocate_at(
        &queues_[e.stream], static_cast<cistern_kind>(kind_for(e)), e.bytes,
        aligned.alignment != core::granule ? &aligned : nullptr, nullptr, 0, &pointer));
    return pointer;
  }
  void deallocate(const core::trace_event& e, void* pointer) override {
    require_success(cistern_deallocate(&queues_[e.stream], pointer));
  }
  core::replay_result replay(const core::trace& t, const core::replay_options& how) override {
    return core::replay(t, *this, how);
  }

private:
  std::vector<cistern_queue_s> queues_;
};

// Through cistern_stream_allocate, as CCCL's resource goes. It needs a device of NVIDIA's driver.
class borrowing_target final : public pool_target {
public:
  explicit borrowing_target(const replay_setting& in) : pool_target{in} {
    for (const queue& q : in.queues) streams_.push_back(q->native());
  }

  void* allocate(const core::trace_event& e) override {
    void* pointer = nullptr;
    require_success(cistern_stream_allocate(streams_[e.stream],
                                            static_cast<cistern_kind>(kind_for(e)), e.bytes,
                                            nullptr, nullptr, 0, &pointer));
    return pointer;
  }
  void deallocate(const core::trace_event& e, void* pointer) override {
    require_success(cistern_stream_deallocate(streams_[e.stream], pointer));
  }

private:
  std::vector<void*> streams_;
};

// The C++ interface on a SYCL device, and the C interface on any other.
inline std::unique_ptr<target> usual_interface(const replay_setting& in) {
  std::unique_ptr<target> cpp = rig::of(in.on).make_target("cistern::queue", in);
  return cpp ? std::move(cpp) : std::make_unique<c_target>(in);
}

}  // namespace cistern::cli
