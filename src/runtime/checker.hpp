// Check mode: guards around every block, poison inside it, and a quarantine after its free.
#pragma once

#include <cistern/memory.hpp>
#include <cistern/statistics.hpp>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>

#include "pool/pool.hpp"
#include "runtime/painter.hpp"
#include "runtime/queue_state.hpp"

namespace cistern::detail {

bool checking_by_default();

// Prints a finding, and keeps it for check_memory().
void report_finding(const std::string& finding);

// Thread-safe. Whoever takes a block out of the quarantine's lists has it to itself, so the lock
// is never held across a call to the device.
class checker : public std::enable_shared_from_this<checker> {
public:
  static std::shared_ptr<checker> create(std::shared_ptr<core::pool> engine,
                                         const sycl::context& context, const sycl::device& device,
                                         kind memory);
  checker(std::shared_ptr<core::pool> engine, const sycl::context& context,
          const sycl::device& device, kind memory);

  // `l` hands out idle memory, so that painting is over before the caller gets the block.
  core::address allocate(core::lane& l, std::size_t bytes, const allocation_options& options);
  void deallocate(queue_state& q, core::address start,
                  const std::shared_ptr<core::timeline>& events);
  std::optional<core::range> find(core::address where);

  // Poisons the freed blocks whose work has finished, and retires the oldest if there are many.
  void advance();

  // Waits for, inspects and releases every freed block. False if there was none.
  bool empty_quarantine();

  void inspect_everything();
  void report_leaks();
  void close() noexcept;

  // Takes guards and quarantine out of the engine's figures.
  void correct(statistics& s);

private:
  struct record {
    core::range whole;  // with the guards
    core::range user;
    std::string label;
    source_line place;
    bool freed = false;
  };

  struct freed_block {
    record* block;
    core::obligations owed;
  };

  [[nodiscard]] std::string name(const record& r) const;
  void inspect_guards(const record& r);
  void poison_in_queue_order(queue_state& q, core::address start);
  bool retire_oldest(std::size_t while_above);

  const std::shared_ptr<core::pool> engine_;
  const kind kind_;
  painter painter_;

  std::mutex mutex_;
  std::shared_mutex retiring_;  // exclusive while live blocks are inspected, so none is released
  std::map<core::address, record> records_;  // by the user's address
  std::deque<freed_block> unpoisoned_;
  std::deque<freed_block> poisoned_;
  std::size_t quarantined_bytes_ = 0;
  statistics user_;
};

}  // namespace cistern::detail
