#pragma once

#include "runtime/pool_state.hpp"
#include "runtime/resource.hpp"
#include "trace/recorder.hpp"

namespace cistern::detail {

// Writes every allocation, failure and free to a trace.
class recording_adaptor final : public resource_adaptor {
public:
  recording_adaptor(std::shared_ptr<resource> next, const pool_state& pool, core::recorder& trace)
      : resource_adaptor{std::move(next)}, pool_{pool}, trace_{trace} {}

  core::address allocate(queue_state& q, std::size_t bytes,
                         const allocation_options& options) override {
    const core::address start = upstream_->allocate(q, bytes, options);
    if (start != 0) record(action::allocate, q, {start, bytes}, &options);
    return start;
  }

  void note_failure(queue_state& q, std::size_t bytes, const allocation_options& options) override {
    record(action::failure, q, {0, bytes}, &options);
  }

  void note_spill(queue_state& q, core::range block, const allocation_options& options) override {
    record(action::spill, q, block, &options);
  }

  void deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events) override {
    record_free(q, start);
    upstream_->deallocate(q, start, events);
  }

  bool release_block(queue_state& q, core::address start) override {
    if (!pool_.blocks().is_whole_slab(start)) return false;
    record_free(q, start);
    return upstream_->release_block(q, start);
  }

  // A block that shrinks must move, or another thread could record its tail as allocated before it
  // was recorded as freed.
  bool resize(queue_state& q, core::range block, std::size_t bytes,
              const allocation_options& options) override {
    if (bytes < block.size || !upstream_->resize(q, block, bytes, options)) return false;
    record(action::free, q, block);
    record(action::allocate, q, {block.start, bytes}, &options);
    return true;
  }

private:
  using action = core::recorded_event::action;

  // Before the free: once the block is free, another thread may record it.
  void record_free(const queue_state& q, core::address start) {
    const auto block = upstream_->find(start, &q);
    if (block && block->start == start) record(action::free, q, *block);
  }

  void record(action what, const queue_state& q, core::range block,
              const allocation_options* options = nullptr) const {
    core::recorded_event e{what,          block.start,  block.size,
                           q.order->id(), pool_.memory, pool_.device.info.resource};
    if (options != nullptr) {
      e.alignment = options->alignment;
      e.label = options->label;
      e.file = options->place.file;
      e.line = options->place.line;
    }
    trace_.record(e);
  }

  const pool_state& pool_;
  core::recorder& trace_;
};

}  // namespace cistern::detail
