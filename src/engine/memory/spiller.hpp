#pragma once

#include <cistern/statistics.hpp>

#include <map>
#include <mutex>

#include "engine/memory/call_sites.hpp"
#include "engine/queues/queue_state.hpp"

namespace cistern::engine {

struct spill_item;

// Spillable blocks in order of a rank, and then of their stamps.
using spill_index = std::map<std::pair<std::size_t, std::uint64_t>, spill_item*>;

// A block's entry in one index. It keeps its node while it is out, since that happens at each hold.
class index_entry {
public:
  void enter(spill_index& index, spill_index::key_type key, spill_item& item) {
    if (!node_) node_ = spill_index{{key, &item}}.extract(key);
    node_.key() = key;
    place_ = index.insert(index.end(), std::move(node_));
  }
  // False if it was not there.
  bool leave(spill_index& index) {
    if (!place_) return false;
    node_ = index.extract(*std::exchange(place_, {}));
    return true;
  }

private:
  spill_index::node_type node_;
  std::optional<spill_index::iterator> place_;
};

// The state of one spillable block. Its spiller's lock guards it.
struct spill_item {
  const std::size_t bytes;
  const std::size_t alignment;
  const call_site site;

  core::address device = 0;
  core::address host = 0;
  bool is_dirty = false;  // the device has what the host does not
  std::size_t holders = 0;
  std::uint64_t stamp = 0;  // of the end of its latest hold
  // From the record of the block that it had on the device, for that of the next.
  std::vector<std::shared_ptr<core::timeline>> users_while_away{};
  struct {
    index_entry unheld, by_need, with_host_copy;
  } places{};
};

// Moves a pool's spillable blocks to the host while nobody holds them, and brings them back. The
// copies run on two queues of the context, so both directions overlap with each other and with
// kernels, and the blocks' records order them. Thread-safe.
class spiller {
public:
  explicit spiller(resource& pool) : pool_{pool} {}

  // Brings the block to the device, for work submitted to `q` from now until let_go().
  core::address hold(spill_item& it, queue_state& q, bool writes);
  void let_go(spill_item& it, queue_state& q);
  void prefetch(spill_item& it);
  // Frees its memory. Nobody may hold it.
  void remove(spill_item& it);
  [[nodiscard]] bool is_spilled(const spill_item& it);

  // Of the block that has gone longest without being held; nothing if none could be spilled.
  [[nodiscard]] std::optional<std::uint64_t> oldest_stamp();
  [[nodiscard]] std::size_t unheld_bytes() const { return unheld_bytes_.get(); }
  // Spills that block or, if the host has no room for it, the one that needs least. False if it
  // cannot spill any.
  bool spill_one();
  // A block that is back on the device keeps its host copy until the room is needed.
  bool drop_spare_host_copy();

  // Other pools' shortages must not start a copy while this pool falls asleep or sleeps.
  void set_paused(bool paused);

  void set_host_limit(std::size_t bytes) { host_limit_ = bytes; }
  [[nodiscard]] std::size_t host_limit() const { return host_limit_; }
  [[nodiscard]] spill_statistics stats();

private:
  using lock = std::unique_lock<std::mutex>;
  class unlisted;

  void begin_use(spill_item& it, lock& guard);
  void end_use(spill_item& it);
  void bring_in(spill_item& it, lock& guard);
  void spill(spill_item& it);
  bool give_host_block(spill_item& it);
  bool drop_a_spare();
  void drop_host_block(spill_item& it);
  void free_device_block(spill_item& it);

  resource& pool_;
  std::atomic<std::size_t> host_limit_{core::unlimited};
  std::mutex mutex_;
  bool is_paused_ = false;
  spill_statistics totals_;
  // Blocks on the device: the unheld by stamp, and by the host bytes that they would need; and
  // those with a host copy by stamp.
  spill_index unheld_;
  spill_index unheld_by_need_;
  spill_index with_host_copy_;
  core::relaxed<std::size_t> unheld_bytes_;
};

}  // namespace cistern::engine
