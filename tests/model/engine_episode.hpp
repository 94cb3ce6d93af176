// One seeded random program that follows the manual, run by the whole engine on a simulated device.
//
// Every block is full of one byte, its stamp, which kernels check and replace. The program orders
// its own uses of a block by their markers, and nothing more: all other order must be the engine's.
#pragma once

#include "engine/memory/graph_state.hpp"
#include "engine/memory/sharing.hpp"
#include "engine/memory/spillable_block.hpp"
#include "engine/transfer/settings.hpp"
#include "support/simulated.hpp"
#include "world.hpp"

namespace cistern::model {

class engine_episode {
public:
  struct coverage {
    std::size_t spills = 0;
    std::size_t sleeps = 0;
    std::size_t replays = 0;
    std::size_t imports = 0;
  };

  engine_episode(std::uint64_t seed, coverage& seen)
      : random_{seed}, seen_{seen}, machine_{random_device()} {
    engine::replace_transfer_settings(
        {.threads = 1 + pick(3), .pinned_bytes = 256 * core::KiB, .staging_threshold = 1});
    machine_.device.set_budget(random_budget());
    replace_pool();
    queues_ = {machine_.make_queue(), machine_.make_queue(), machine_.make_queue(pick(2) == 0)};
    for (const queue_ptr& q : queues_) engine::queue_set::join(*group_, *q);
  }

  // Returns the number of operations. Throws violation.
  std::size_t run() {
    constexpr std::size_t operations = 300;
    for (std::size_t i = 0; i < operations; ++i) {
      try {
        step();
      } catch (const out_of_memory&) {
        require_accounts();
      }
      require_no_fault();
    }
    finish();
    return operations;
  }

private:
  using queue_ptr = engine::queue_ptr;
  using marker_ptr = core::marker_ptr;

  struct contents {
    std::size_t bytes = 0;
    int stamp = 0;  // 0 while it has none
    marker_ptr last_use{};
  };
  struct block : contents {
    void* start = nullptr;
    kind memory = kind::device;
    std::size_t alignment = core::granule;
    queue_ptr home{};
    std::vector<queue_ptr> users{};
  };
  struct tile : contents {
    std::shared_ptr<engine::spillable_block> state{};
  };
  struct graph {
    queue_ptr queue;
    std::shared_ptr<engine::graph_state> memory;
    std::shared_ptr<const simulated::stream::recorded_graph> commands{};
  };
  struct loan : contents {
    std::unique_ptr<engine::import_state> imported{};
    queue_ptr queue{};
  };

  std::size_t pick(std::size_t choices) { return random_() % choices; }
  template <class T>
  T& any(std::vector<T>& of) {
    return of[pick(of.size())];
  }
  template <class T>
  T take_any(std::vector<T>& of) {
    std::swap(any(of), of.back());
    T taken = std::move(of.back());
    of.pop_back();
    return taken;
  }
  std::size_t random_size() { return pick(2) == 0 ? scale_ : 1 + pick(2 * scale_ >> pick(4)); }
  std::size_t random_budget() { return (pick(4) == 0 ? 1000 : 8 + pick(24)) * scale_; }
  int new_stamp() { return 1 + static_cast<int>(stamps_++ % 200); }

  simulated::device_options random_device() {
    auto rules = core::driver_profile::named(std::array{"cuda", "level-zero", "hip"}[pick(3)]);
    rules.capacity = core::GiB;
    rules.forced_page = scale_ / 4;
    rules.alignment = 512;
    return {.driver = rules,
            .pinned_bytes = pick(4) == 0 ? 8 * scale_ : core::GiB,
            .has_kernels = pick(4) != 0,
            .seed = random_(),
            .eagerness = pick(2) == 0 ? 0 : 2 + static_cast<unsigned>(pick(20))};
  }

  void step() {
    const std::size_t roll = pick(100);
    if (roll < 20 || blocks_.empty()) return blocks_.size() < 10 ? allocate() : deallocate();
    if (roll < 36) return deallocate();
    if (roll < 50) return use(any(blocks_));
    if (roll < 56) return reallocate(any(blocks_));
    if (roll < 66) return transfer(any(blocks_));
    if (roll < 86) return use_tile();
    if (roll < 92) return use_graph();
    if (roll < 95) return use_loan();
    administer();
  }

  // ---- Blocks

  void allocate() {
    const bool in_group = pick(8) == 0;
    block b{{random_size()}};
    b.memory = pick(4) != 0 ? kind::device : std::array{kind::pinned, kind::shared}[pick(2)];
    b.alignment = core::granule << (pick(8) == 0 ? pick(5) : 0);
    b.home = in_group ? group_ : any(queues_);
    b.users = in_group ? queues_ : std::vector{b.home};
    b.start = engine::allocate(engine::pool_of(*b.home, b.memory), *b.home, b.bytes,
                               {.alignment = b.alignment});
    if (host_accessible(b.memory)) std::memset(b.start, b.stamp = new_stamp(), b.bytes);
    use(blocks_.emplace_back(std::move(b)));
  }

  engine::queue_state& some_user(block& b) {
    if (pick(3) == 0) engine::used_on(*b.users.emplace_back(any(queues_)), b.start);
    return *any(b.users);
  }

  void use(block& b) { restamp(some_user(b), b.start, b); }

  void verify(const engine::queue_state& q, const void* start, contents& c) {
    if (c.stamp != 0) c.last_use = machine_.verify(q, start, c.bytes, c.stamp, c.last_use);
  }

  void restamp(const engine::queue_state& q, void* start, contents& c) {
    verify(q, start, c);
    c.last_use = machine_.write(q, start, c.bytes, c.stamp = new_stamp(), c.last_use);
  }

  void deallocate() {
    block b = take_any(blocks_);
    verify(some_user(b), b.start, b);
    engine::deallocate(pick(3) != 0 ? *b.home : *any(queues_), b.start);
  }

  void reallocate(block& b) {
    const queue_ptr q = any(queues_);
    const std::size_t bytes = random_size();
    void* const moved = engine::reallocate(*q, b.start, bytes, SIZE_MAX, {});
    require(core::address_of(moved) % b.alignment == 0, "a block keeps its alignment");
    if (std::exchange(b.start, moved) != moved) b.last_use = nullptr;
    b.users.push_back(q);
    b.bytes = std::min(b.bytes, bytes);
    verify(*any(b.users), b.start, b);
    b.bytes = bytes;
    b.stamp = 0;
    use(b);
  }

  void transfer(block& b) {
    engine::queue_state& q = *any(queues_);
    std::vector<std::byte> host(b.bytes, static_cast<std::byte>(new_stamp()));
    const engine::region on_host{host.data(), b.bytes};
    const engine::region in_block{b.start, b.bytes};
    const bool uploads = pick(2) == 0;
    const engine::piece whole =
        uploads ? engine::piece{on_host, in_block} : engine::piece{in_block, on_host};
    const std::size_t way = pick(5);
    if (way == 0) {
      b.last_use = engine::fill(q, in_block, std::span{host}.first(1), b.last_use).last;
    } else if (way == 1) {
      b.last_use = engine::copy_batch(q, pieces_of(whole), b.last_use).last;
    } else if (way == 2) {
      auto outcome = engine::copy_in_background(q, {&whole, 1}, b.last_use);
      machine_.gpu.commands.run_all();
      outcome.get();
    } else {
      b.last_use = engine::copy(q, whole, b.last_use, engine::completion::host_ends).last;
    }
    if (uploads || way == 0) b.stamp = std::to_integer<int>(host.front());
    require(engine::simulated_machine::is_all(host, b.stamp),
            "a download has the block's contents");
  }

  std::vector<engine::piece> pieces_of(const engine::piece& whole) {
    std::vector<engine::piece> pieces;
    for (std::size_t done = 0, size = 0; done < whole.to.bytes; done += size) {
      size = std::min(1 + pick(scale_), whole.to.bytes - done);
      pieces.push_back({{static_cast<std::byte*>(whole.from.start) + done, size},
                        {static_cast<std::byte*>(whole.to.start) + done, size}});
    }
    return pieces;
  }

  // ---- Spillable blocks

  void use_tile() {
    engine::queue_state& q = *any(queues_);
    if (tiles_.size() < 24 && (tiles_.empty() || pick(3) == 0)) {
      const std::size_t bytes = random_size();
      auto state = engine::spillable_block::create(q, *pool_, bytes, {});
      tiles_.push_back({{bytes}, std::move(state)});
    }
    if (pick(12) == 0) return static_cast<void>(take_any(tiles_));
    tile& t = any(tiles_);
    if (pick(8) == 0) return t.state->prefetch(q);
    const bool writes = t.stamp == 0 || pick(2) == 0;
    void* const start = t.state->hold(q, writes);
    writes ? restamp(q, start, t) : verify(q, start, t);
    t.state->let_go(q);
  }

  // ---- Graphs and exports

  void use_graph() {
    if (graphs_.size() < 2 && (graphs_.empty() || pick(4) == 0)) record();
    if (graphs_.empty()) return;
    const graph& g = any(graphs_);
    stream_of(*g.queue).replay(*g.commands);
    ++seen_.replays;
    if (pick(4) == 0) take_any(graphs_);
  }

  // Its temporaries are freed while it is recorded, and used by every replay.
  void record() {
    const queue_ptr q = queues_[pick(2)];
    graph g{q, pick(2) == 0 ? engine::graph_state::create(*q) : nullptr};
    stream_of(*q).begin_recording();
    try {
      for (std::size_t n = 1 + pick(3); n != 0; --n) {
        contents c{random_size()};
        void* const temporary = engine::allocate(*pool_, *q, c.bytes, {});
        restamp(*q, temporary, c);
        verify(*q, temporary, c);
        engine::deallocate(*q, temporary);
      }
    } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch): the graph is just shorter
    } catch (const unsupported&) {    // NOLINT(bugprone-empty-catch): room would need a wait
    }
    g.commands = stream_of(*q).end_recording();
    graphs_.push_back(std::move(g));
  }

  // The exporter frees its block while the importer still reads it.
  void use_loan() {
    if (!loans_.empty() && pick(2) == 0) return end_loan();
    const auto lent = std::ranges::find_if(blocks_, [](const block& b) {
      return b.memory == kind::device && !engine::resource::holding(b.start)->is_virtual();
    });
    if (lent == blocks_.end()) return;
    loan& l = loans_.emplace_back(loan{{lent->bytes, lent->stamp}});
    l.queue = any(queues_);
    const engine::export_state exported{*lent->home, lent->start};
    l.imported = std::make_unique<engine::import_state>(*l.queue, exported.handle());
    engine::deallocate(*lent->home, lent->start);
    blocks_.erase(lent);
    ++seen_.imports;
  }

  void end_loan() {
    loan l = take_any(loans_);
    verify(*l.queue, l.imported->data(), l);
  }

  // ---- The device as a whole

  void replace_pool() {
    pool_ = machine_.make_pool({.backing = pick(2) == 0 ? backing::slabs : backing::virtual_memory,
                                .check = pick(6) == 0,
                                .pending_limit = scale_ << pick(6)});
    machine_.device.home()->replace_default_pool(pool_);
  }

  void administer() {
    switch (pick(7)) {
      case 0: machine_.device.set_budget(random_budget()); break;
      case 1: machine_.device.memory.trim(kind::device, pick(8) * scale_); break;
      case 2: any(queues_)->synchronize(); break;
      case 3: replace_pool(); break;
      case 4: pool_->set_spill_limit(pick(16) * scale_); break;
      default: sleep();
    }
    require_accounts();
  }

  void sleep() {
    if (!pool_->is_virtual()) return;
    if (block& b = any(blocks_); pick(2) == 0 && b.memory == kind::device) {
      b.stamp = 0;
      engine::discard_on_suspend(b.start);
      discarded_ = b.start;
    }
    machine_.device.memory.suspend(*pool_);
    if (pick(2) == 0) {
      const block b = take_any(blocks_);
      engine::deallocate(*b.home, b.start);
    }
    machine_.device.set_budget(budget{});
    machine_.device.memory.resume();
    machine_.device.set_budget(random_budget());
    // It stays discardable, so it goes before the next sleep.
    std::erase_if(blocks_, [&](const block& b) {
      return b.start == discarded_ && (engine::deallocate(*b.home, b.start), true);
    });
    discarded_ = nullptr;
    ++seen_.sleeps;
  }

  void require_accounts() {
    std::size_t pinned = 0;
    for (const auto& pool : machine_.device.memory.resources()) pool->blocks().validate();
    for (const block& b : blocks_) pinned += b.memory == kind::pinned ? b.bytes : 0;
    engine::device_memory& all = machine_.device.memory;
    const statistics s = all.stats(kind::device);
    const std::size_t lead_ins = (s.driver_allocations - s.driver_frees) * core::granule;
    require(machine_.gpu.memory.in_use() - s.reserved_bytes <= lead_ins,
            "the statistics agree with the driver");
    require(all.stats(kind::pinned).live_bytes == pinned + all.spill_stats().host_bytes,
            "the statistics count the live blocks");
  }

  void require_no_fault() {
    for (const std::string& fault : machine_.gpu.commands.faults()) throw violation{fault};
  }

  void finish() {
    while (!blocks_.empty()) deallocate();
    while (!loans_.empty()) end_loan();
    seen_.spills += machine_.device.memory.spill_stats().spills;
    tiles_.clear();
    graphs_.clear();
    machine_.device.home()->trim();
    machine_.gpu.commands.run_all();
    require_no_fault();
    require(engine::process::get().check_memory().empty(), "check mode finds nothing");
    require(machine_.gpu.memory.in_use() + machine_.gpu.pinned.in_use() +
                    machine_.gpu.shared.in_use() ==
                0,
            "trim gives everything back");
  }

  std::mt19937_64 random_;
  coverage& seen_;
  const std::size_t scale_ = (4 * core::KiB) << 2 * pick(3);
  engine::simulated_machine machine_;
  const queue_ptr group_ = machine_.device.home()->group();
  std::shared_ptr<engine::resource> pool_;
  std::vector<queue_ptr> queues_;
  std::vector<block> blocks_;
  std::vector<tile> tiles_;
  std::vector<graph> graphs_;
  std::vector<loan> loans_;
  const void* discarded_ = nullptr;
  std::size_t stamps_ = 0;
};

}  // namespace cistern::model
