#pragma once

#include <cistern/memory.hpp>
#include <cistern/statistics.hpp>

#include <memory>
#include <optional>

#include "heap/block.hpp"
#include "order/dependencies.hpp"

namespace cistern::detail {

// A pool as its callers see it: in bytes, on SYCL queues. Checking and recording are adaptors that
// wrap one. Thread-safe.
class resource {
public:
  virtual ~resource() = default;

  // 0 if the memory cannot be had. The size and the alignment have been checked.
  virtual core::address allocate(queue_state& q, std::size_t bytes,
                                 const allocation_options& options) = 0;

  // Nothing more will be tried for that allocation, and its caller gets an error.
  virtual void note_failure(queue_state& q, std::size_t bytes,
                            const allocation_options& options) = 0;

  // The block is about to be freed because its contents go to the host.
  virtual void note_spill(queue_state& q, core::range block, const allocation_options& options) = 0;

  // `events` may be null. Throws invalid_pointer.
  virtual void deallocate(queue_state& q, core::address start,
                          const std::shared_ptr<core::timeline>& events) = 0;

  // See core::pool::release_block.
  virtual bool release_block(queue_state& q, core::address start) = 0;

  // Changes a block's size where it lies, if it can.
  virtual bool resize(queue_state& q, core::range block, std::size_t bytes,
                      const allocation_options& options) = 0;

  // A container uses only the first `bytes` of its block.
  virtual void set_size_in_use(queue_state& q, core::address start, std::size_t bytes) = 0;

  // The live block around an address. `likely` is a queue that may have allocated it.
  virtual std::optional<core::range> find(core::address where, const queue_state* likely) = 0;

  virtual void mark_discardable(core::address start) = 0;
  virtual std::size_t trim(std::size_t keep) = 0;
  virtual statistics stats() = 0;
  virtual std::size_t live_bytes() = 0;

  // A queue that uses the pool has just been waited for.
  virtual void after_synchronizing() = 0;

  // Looks for damage now; and, at the very end, for blocks that were never freed.
  virtual void inspect() = 0;
  virtual void report_leaks() = 0;
};

// Passes every call on. An adaptor overrides those that concern it.
class resource_adaptor : public resource {
public:
  explicit resource_adaptor(std::shared_ptr<resource> next) : upstream_{std::move(next)} {}

  core::address allocate(queue_state& q, std::size_t bytes,
                         const allocation_options& options) override {
    return upstream_->allocate(q, bytes, options);
  }
  void note_failure(queue_state& q, std::size_t bytes, const allocation_options& options) override {
    upstream_->note_failure(q, bytes, options);
  }
  void note_spill(queue_state& q, core::range block, const allocation_options& options) override {
    upstream_->note_spill(q, block, options);
  }
  void deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events) override {
    upstream_->deallocate(q, start, events);
  }
  bool release_block(queue_state& q, core::address start) override {
    return upstream_->release_block(q, start);
  }
  bool resize(queue_state& q, core::range block, std::size_t bytes,
              const allocation_options& options) override {
    return upstream_->resize(q, block, bytes, options);
  }
  void set_size_in_use(queue_state& q, core::address start, std::size_t bytes) override {
    upstream_->set_size_in_use(q, start, bytes);
  }
  std::optional<core::range> find(core::address where, const queue_state* likely) override {
    return upstream_->find(where, likely);
  }
  void mark_discardable(core::address start) override { upstream_->mark_discardable(start); }
  std::size_t trim(std::size_t keep) override { return upstream_->trim(keep); }
  statistics stats() override { return upstream_->stats(); }
  std::size_t live_bytes() override { return upstream_->live_bytes(); }
  void after_synchronizing() override { upstream_->after_synchronizing(); }
  void inspect() override { upstream_->inspect(); }
  void report_leaks() override { upstream_->report_leaks(); }

protected:
  const std::shared_ptr<resource> upstream_;
};

}  // namespace cistern::detail
