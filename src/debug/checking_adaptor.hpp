// Check mode: guards around every block, poison inside it, and a quarantine after its free.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "debug/patterns.hpp"
#include "runtime/pool_state.hpp"
#include "runtime/resource.hpp"

namespace cistern::detail {

// Whoever takes a block out of the quarantine's lists has it to itself, so the lock is never held
// across a call to the device.
class checking_adaptor final : public resource_adaptor {
public:
  checking_adaptor(std::shared_ptr<resource> next, pool_state& pool);
  ~checking_adaptor() override;

  core::address allocate(queue_state& q, std::size_t bytes,
                         const allocation_options& options) override;
  void deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events) override;
  bool release_block(queue_state& /*q*/, core::address /*start*/) override { return false; }

  // A block always moves, so that stale pointers to it show.
  bool resize(queue_state&, core::range, std::size_t, const allocation_options&) override {
    return false;
  }

  void set_size_in_use(queue_state& q, core::address start, std::size_t bytes) override;
  std::optional<core::range> find(core::address where, const queue_state* likely) override;
  void mark_discardable(core::address /*start*/) override {}  // its guards would go too
  std::size_t trim(std::size_t keep) override;

  // Without the guards, and with the quarantine as pending.
  statistics stats() override;
  std::size_t live_bytes() override;

  void after_synchronizing() override;
  void inspect() override;
  void report_leaks() override;

private:
  struct record {
    core::range whole;  // with the guards
    core::range user;
    std::size_t in_use;  // the guard behind the block starts here
    std::string label;
    source_line place;
    bool freed = false;
  };

  struct freed_block {
    record* block;
    core::dependencies work;
  };
  using block_list = std::list<freed_block>;

  // Has blocks to itself. Whatever it still holds at its end, after an exception too, goes back.
  class checkout;

  [[nodiscard]] std::string name(const record& r) const;
  [[noreturn]] void reject_free(core::address start);
  void inspect_guards(const record& r);
  void inspect_tail(const record& r, std::size_t up_to);
  void poison(const record& r);
  void poison_in_queue_order(queue_state& q, core::address start);

  // Poisons the freed blocks whose work has finished, and retires the oldest if there are many.
  void advance();
  bool retire_oldest(std::size_t while_above);
  bool empty_quarantine();

  pool_state& pool_;
  pattern_access patterns_;

  std::mutex mutex_;
  std::shared_mutex retiring_;  // exclusive while live blocks are inspected, so none is released
  std::map<core::address, record> records_;  // by the user's address
  block_list unpoisoned_;
  block_list poisoned_;
  std::size_t quarantined_bytes_ = 0;
  statistics user_;
};

}  // namespace cistern::detail
