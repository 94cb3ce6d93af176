#pragma once

#include <cistern/allocation_options.hpp>
#include <cistern/statistics.hpp>

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "base/size.hpp"
#include "heap/block.hpp"
#include "order/dependencies.hpp"

namespace cistern::core {

// What outlives the spillable blocks of a pool. The spiller's lock is this one.
struct spill_account {
  std::mutex mutex;
  std::size_t host_limit = unlimited;
  spill_statistics totals;
};

// Moves blocks that nobody holds to the host, least recently held first, and brings them back.
// Copies run on two in-order queues of its own, so both directions overlap with each other and with
// kernels. Nothing here waits for the device. Thread-safe.
class spiller {
public:
  struct contents {
    std::size_t bytes;
    std::size_t alignment = granule;
    std::string label{};
    source_line place{};
  };

  class link {
  public:
    virtual ~link() = default;

    [[nodiscard]] virtual const std::shared_ptr<timeline>& inbound() const = 0;
    [[nodiscard]] virtual const std::shared_ptr<timeline>& outbound() const = 0;

    // Ready in the inbound queue's order. May call spill_one(); throws out_of_memory.
    virtual address allocate_on_device(const contents& what) = 0;

    // Idle; 0 if there is none.
    virtual address allocate_on_host(const contents& what) = 0;

    // A block of either sort, in the outbound queue's order and after `work`.
    virtual void free(address start, const dependencies& work) = 0;

    virtual void upload(address host, range device) = 0;
    virtual void download(range device, address host) = 0;
    virtual void note_spill(range device, const contents& what) = 0;
  };

  struct item {
    const contents what;
    address device = 0;
    address host = 0;
    bool is_dirty = false;  // the device has what the host does not
    std::size_t holders = 0;
    dependencies arrival{};    // of the device's block and its contents
    dependencies departure{};  // of the latest download
    std::vector<std::pair<std::shared_ptr<timeline>, epoch>> uses{};
  };
  using handle = std::list<item>::iterator;

  spiller(std::unique_ptr<link> way, spill_account& account)
      : link_{std::move(way)}, account_{account} {}

  // It takes no memory until it is first held.
  handle add(contents what);
  void remove(handle which);

  // Brings the block to the device, for work submitted to `queue` from now until let_go().
  address hold(handle which, const std::shared_ptr<timeline>& queue, bool writes);
  void let_go(handle which, const std::shared_ptr<timeline>& queue);

  void prefetch(handle which);

  // False if nothing can be spilled.
  bool spill_one();

  [[nodiscard]] bool is_spilled(handle which);

  // Everything submitted so far by the queues that have held a block.
  [[nodiscard]] dependencies work_of_holders();

private:
  using lock = std::unique_lock<std::mutex>;

  void pin(handle which, lock& held);
  void unpin(handle which);
  void bring_in(item& it, lock& held);
  bool give_host_block(item& it);
  void drop_host_block(item& it);
  static bool is_on_host_only(const item& it) { return it.device == 0 && it.host != 0; }
  static dependencies work_on(const item& it);
  static void note_use(item& it, const std::shared_ptr<timeline>& queue);

  const std::unique_ptr<link> link_;
  spill_account& account_;
  std::list<item> spillable_;  // on the device and not held, least recently held first
  std::list<item> others_;
};

}  // namespace cistern::core
