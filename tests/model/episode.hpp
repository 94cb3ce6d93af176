// One seeded random program, run against the real pool.
#pragma once

#include <cistern/error.hpp>

#include <algorithm>

#include "pool/pool.hpp"
#include "world.hpp"

namespace cistern::model {

class episode {
public:
  explicit episode(std::uint64_t seed) : world_{seed} {
    scale_ =
        std::size_t{1} << (10 + 4 * pick(5));  // from 1 KiB to 64 MiB: every policy gets its turn
    world_.eagerness = pick(2) == 0 ? 0 : 1 + static_cast<unsigned>(pick(20));
    const unsigned refusal_rate = pick(3) == 0 ? 10 : 0;
    world_.failure_rate = pick(4) == 0 ? 40 : 0;
    memory_ = std::make_shared<model_memory>(
        world_, core::simulated_memory::traits{.capacity = 64 * scale_,
                                               .page = std::max(scale_ / 8, core::granule),
                                               .misalignment = pick(4) == 0 ? 8U : 0U,
                                               .refuses = [this, refusal_rate](std::size_t) {
                                                 return world_.one_in(refusal_rate);
                                               }});
    pool_ = core::pool::create(memory_,
                               {.caching = pick(10) != 0,
                                .virtual_backing = pick(3) == 0,
                                .budget = random_budget(),
                                .release_threshold = pick(4) == 0 ? 4 * scale_ : core::unlimited,
                                .pending_limit = scale_ << pick(6),
                                .crowd = pick(3) == 0 ? pick(8) : core::unlimited});
    open_queue();
  }

  // Returns the number of operations. Throws violation.
  std::size_t run() {
    std::size_t operations = 0;
    for (; operations < 1500 && world_.work_count + 4 < work_set{}.size(); ++operations) {
      try {
        step();
      } catch (const out_of_memory&) {
        check_accounts();
      } catch (const injected_failure&) {
        check_accounts();
      }
      check_what_went_back();
    }
    finish();
    return operations;
  }

private:
  struct open_lanes {
    std::shared_ptr<model_queue> queue;
    core::lane* ordered;
    core::lane* idle;
  };

  struct owner {
    core::range memory;
    bool born_idle;
    std::vector<std::shared_ptr<model_queue>>
        users;  // the allocating queue, then the declared ones
    work_set uses{};
  };

  std::size_t pick(std::size_t choices) { return world_.random() % choices; }
  std::size_t random_budget() { return pick(3) == 0 ? core::unlimited : (4 + pick(16)) * scale_; }
  std::size_t random_size() { return pick(3) == 0 ? scale_ : 1 + pick(2 * scale_ >> pick(5)); }
  open_lanes& random_queue() { return queues_[pick(queues_.size())]; }

  void step() {
    const std::size_t roll = pick(100);
    if (roll < 30 || blocks_.empty()) return blocks_.size() < 24 ? allocate() : deallocate();
    if (roll < 58) return deallocate();
    if (roll < 75) return use(blocks_[pick(blocks_.size())]);
    if (roll < 82) return declare(blocks_[pick(blocks_.size())], random_queue().queue);
    if (roll < 90) return reallocate(blocks_[pick(blocks_.size())]);
    if (roll < 93) return queues_.size() < 2 + pick(4) ? open_queue() : close_queue();
    administer();
  }

  void administer() {
    switch (pick(8)) {
      case 0: pool_->trim(pick(8) * scale_); break;
      case 1: pool_->set_budget(random_budget()); break;
      case 2: pool_->reserve(pick(8) * scale_); break;
      case 3: pool_->shed(); break;
      case 4: random_queue().queue->finish_everything(); break;
      case 5: {
        model_queue& other = *random_queue().queue;
        random_queue().queue->follow(other, other.now());
        break;
      }
      default: check_accounts();
    }
  }

  void open_queue() {
    auto q = std::make_shared<model_queue>(world_, pick(4) != 0);
    queues_.push_back({q, &pool_->open_lane(q, true), &pool_->open_lane(q, false)});
  }

  // Its blocks may still be used on it, as on an adopted queue that has left the cache.
  void close_queue() {
    std::swap(random_queue(), queues_.back());
    pool_->close_lane(*queues_.back().ordered);
    pool_->close_lane(*queues_.back().idle);
    queues_.pop_back();
  }

  void allocate() {
    const open_lanes& q = random_queue();
    const bool idle = pick(4) == 0;
    const core::request r{random_size(),
                          pick(8) == 0 ? std::max(scale_ / 2, core::granule) : core::granule};
    const std::size_t before = memory_->in_use();
    const core::range memory{pool_->allocate(idle ? *q.idle : *q.ordered, r), r.bytes};
    require(memory.start % r.alignment == 0, "a block is aligned");
    require(memory_->in_use() <= std::max(before, pool_->budget_limit()) || blocks_.empty(),
            "growth stops at the budget");
    check_what_went_back();
    require_unowned(memory);
    blocks_.push_back({memory, idle, {q.queue}});
    require_ready(blocks_.back());
    if (pick(4) != 0) use(blocks_.back());
  }

  void use(owner& b) { use_on(b, *b.users[pick(b.users.size())]); }

  void use_on(owner& b, model_queue& q, const work_set& dependencies = {}) {
    require(includes(q.submit(b.uses, dependencies), world_.former_uses(b.memory)),
            "no byte has two owners without order between them");
  }

  void declare(owner& b, const std::shared_ptr<model_queue>& q) {
    const auto found = pool_->declare(q, b.memory.start + pick(b.memory.size));
    require(found && found->start == b.memory.start && found->size == b.memory.size,
            "an interior pointer finds its block");
    b.users.push_back(q);
    use_on(b, *q);
  }

  // In place only: moving is an allocation, a use of both blocks and a free.
  void reallocate(owner& b) {
    const auto q = pick(2) == 0 ? b.users.front() : random_queue().queue;
    const std::size_t bytes = random_size();
    const bool idle = b.born_idle || pick(2) == 0;
    if (!pool_->resize(q, b.memory.start, bytes, idle)) return;
    b.users.push_back(q);
    const core::range before{b.memory.start, core::round_up(b.memory.size, core::granule)};
    const core::range after{b.memory.start, core::round_up(bytes, core::granule)};
    if (after.size < before.size) world_.bury({after.end(), before.size - after.size}, b.uses);
    if (after.size > before.size) require_unowned({before.end(), after.size - before.size});
    if (idle && after.size > before.size) {
      require(
          includes(world_.finished, world_.former_uses({before.end(), after.size - before.size})),
          "idle memory grows by idle memory");
    }
    b.memory.size = bytes;
    use(b);
  }

  void deallocate() {
    std::swap(blocks_[pick(blocks_.size())], blocks_.back());
    owner b = std::move(blocks_.back());
    blocks_.pop_back();
    const auto home = std::ranges::find(queues_, b.users.front(), &open_lanes::queue);
    const open_lanes& q = home != queues_.end() && pick(4) != 0 ? *home : random_queue();

    // A program may use a block on the queue that frees it, if it orders that use itself.
    if (pick(2) == 0) use_on(b, *q.queue, world_.former_uses(b.memory));
    std::shared_ptr<core::timeline> events;
    if (pick(6) == 0) {
      work_set covered = q.queue->in_order() ? work_set{} : b.uses & q.queue->everything();
      covered |= random_queue().queue->submit(covered, world_.former_uses(b.memory));
      b.uses.set(world_.work_count - 1);
      events = core::timeline_of(std::make_shared<model_marker>(world_, covered));
    }
    const bool quickly = !events && (core::pool::deallocate(*q.ordered, b.memory.start) ||
                                     core::pool::deallocate(*q.idle, b.memory.start));
    require(quickly || pool_->deallocate(q.queue, b.memory.start, events),
            "a live block can be freed");
    require(!pool_->deallocate(q.queue, b.memory.start), "a double free is refused");
    world_.bury({b.memory.start, core::round_up(b.memory.size, core::granule)}, b.uses);
  }

  void require_unowned(core::range memory) const {
    for (const owner& b : blocks_) require(!overlap(b.memory, memory), "live blocks are disjoint");
  }

  void require_ready(const owner& b) const {
    require(!b.born_idle || includes(world_.finished, world_.former_uses(b.memory)),
            "idle memory is idle");
  }

  void check_what_went_back() {
    require(!memory_->gave_back_busy_memory, "memory goes back to the driver only when idle");
    for (const core::range memory : std::exchange(memory_->given_back, {})) require_unowned(memory);
  }

  void check_accounts() {
    pool_->validate();
    const statistics s = pool_->stats();
    std::size_t live = 0;
    for (const owner& b : blocks_) live += b.memory.size;
    require(s.live_bytes == live && s.live_blocks == blocks_.size(),
            "the statistics count the live blocks");
    require(s.reserved_bytes == memory_->in_use(), "the statistics agree with the driver");
  }

  void finish() {
    world_.failure_rate = 0;
    if (pick(2) == 0) {
      while (!blocks_.empty() && world_.work_count + 4 < work_set{}.size()) deallocate();
      pool_->trim(0);
      require(!blocks_.empty() || memory_->in_use() == 0, "trim gives everything back");
      check_what_went_back();
    }
    for (const owner& b : std::exchange(blocks_, {})) world_.bury(b.memory, b.uses);
    pool_.reset();
    check_what_went_back();
    require(memory_->in_use() == 0, "nothing leaks");
  }

  world world_;
  std::size_t scale_;
  std::shared_ptr<model_memory> memory_;
  std::shared_ptr<core::pool> pool_;
  std::vector<open_lanes> queues_;
  std::vector<owner> blocks_;
};

}  // namespace cistern::model
