#pragma once

#include <cistern/statistics.hpp>

#include <list>
#include <map>
#include <shared_mutex>

#include "engine/debug/patterns.hpp"
#include "engine/memory/call_sites.hpp"
#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

enum class effort : bool;

// Check mode for one pool: guards around every block, poison inside it, and a quarantine after its
// free. Whoever takes a block out of the quarantine's lists has it to itself, so the lock is never
// held across a call to the device. Thread-safe.
class checker {
public:
  explicit checker(resource& pool);
  checker(const checker&) = delete;
  checker& operator=(const checker&) = delete;
  ~checker();

  // `take` allocates the block with its guards, or returns 0.
  using block_source = std::function<core::address(std::size_t, const allocation_options&, effort)>;
  core::address allocate(std::size_t bytes, const allocation_options& options,
                         const block_source& take);
  // False if no live block starts there.
  bool deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events);
  // Reports that free as a finding, and throws invalid_pointer.
  [[noreturn]] void reject_free(core::address start);
  // Inspects a live block one last time, before it goes to the driver without a quarantine.
  void forget(core::address start);
  // A container uses only the first `bytes` of its block, so the guard starts there.
  void set_size_in_use(queue_state& q, core::address start, std::size_t bytes);

  // The program's block around an address.
  std::optional<core::range> find(core::address where);
  call_site site_of(core::address start);
  // Takes the guards out of a pool's statistics, and counts the quarantine as pending.
  void correct(statistics& s);
  std::size_t live_bytes();
  void reset_peak();

  // Poisons the freed blocks whose work has finished, and retires the oldest if there are many.
  void advance();
  // True if there was any block in it.
  bool empty_quarantine();
  void inspect();
  void report_leaks();

private:
  struct record {
    core::range whole;  // with the guards
    core::range user;
    std::size_t in_use;  // the guard behind the block starts here
    call_site site;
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
  void count_as_freed(record& r);
  void inspect_guards(const record& r);
  void inspect_tail(const record& r, std::size_t up_to);
  void poison(const record& r);
  bool poison_at_free(queue_state& q, freed_block& freed);
  bool retire_oldest(std::size_t while_above);

  resource& pool_;
  pattern_access patterns_;
  std::mutex mutex_;
  std::shared_mutex retiring_;  // exclusive while live blocks are inspected, so none is released
  std::map<core::address, record> records_;  // by the user's address
  block_list unpoisoned_;
  block_list poisoned_;
  std::size_t quarantined_bytes_ = 0;
  statistics user_;
};

}  // namespace cistern::engine
