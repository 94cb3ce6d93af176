// One seeded random program, run against the real pool.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "pool/suballocator.hpp"
#include "world.hpp"

namespace cistern::model {

class pool_episode {
public:
  explicit pool_episode(std::uint64_t seed) : world_{seed} {
    scale_ =
        std::size_t{1} << (10 + 4 * pick(5));  // from 1 KiB to 64 MiB: every policy gets its turn
    world_.eagerness = pick(2) == 0 ? 0 : 1 + static_cast<unsigned>(pick(20));
    const unsigned refusal_rate = pick(3) == 0 ? 10 : 0;
    world_.failure_rate = pick(4) == 0 ? 40 : 0;
    memory_ = std::make_shared<model_memory>(world_, random_driver(refusal_rate));
    is_virtual_ = pick(5) < 2;
    pool_ = std::make_shared<core::suballocator>(
        memory_,
        core::pool_settings{.caching = is_virtual_ || pick(8) != 0,
                            .shared_slabs = is_virtual_ || pick(8) != 0,
                            .virtual_backing = is_virtual_,
                            .budget = random_budget(),
                            .most_allowance = scale_ * pick(8),
                            .release_threshold = pick(4) == 0 ? 4 * scale_ : core::unlimited,
                            .pending_limit = scale_ << pick(6),
                            .small_below = std::min(scale_ / 8, core::MiB) + core::granule});
    open_queue();
  }

  [[nodiscard]] std::size_t joined_blocks() const { return joined_blocks_; }

  // Returns the number of operations. Throws violation.
  std::size_t run() {
    std::size_t operations = 0;
    for (; operations < 1500 && world_.work_count + 4 < work_set{}.size(); ++operations) {
      try {
        step();

      } catch (const injected_failure&) {
        check_accounts();
      }
      check_what_went_back();
    }
    finish();
    return operations;
  }

private:
  struct open_heaps {
    std::shared_ptr<model_queue> queue;
    core::queue_heap* ordered;
    core::queue_heap* idle;
  };

  struct owner {
    core::range memory;
    bool born_idle;
    std::vector<std::shared_ptr<model_queue>>
        users;  // the allocating queue, then the declared ones
    work_set uses{};
    std::vector<core::range> places{};
  };

  std::size_t pick(std::size_t choices) { return world_.random() % choices; }
  std::size_t random_budget() { return pick(3) == 0 ? core::unlimited : (4 + pick(16)) * scale_; }
  std::size_t random_size() { return pick(3) == 0 ? scale_ : 1 + pick(2 * scale_ >> pick(5)); }
  open_heaps& random_queue() { return queues_[pick(queues_.size())]; }

  // Each driver's rules, with its sizes scaled down wherever the episode's are small.
  core::driver_profile random_driver(unsigned refusal_rate) {
    core::driver_profile rules = world_.random_profile();
    rules.capacity = 64 * scale_;
    if (scale_ < 64 * core::MiB) rules.forced_page = std::max(scale_ / 8, core::granule);
    if (rules.overcommits) {
      rules.capacity = 16 * scale_;
      rules.reported_largest = rules.true_largest = 2 * scale_;
    }
    rules.misalignment = pick(4) == 0 ? 8U : 0U;
    rules.refuses = [this, refusal_rate](std::size_t) { return world_.one_in(refusal_rate); };
    return rules;
  }

  [[nodiscard]] work_set former_uses(core::range memory) const {
    work_set uses;
    for (const core::range place : memory_->places_of(memory)) uses |= world_.former_uses(place);
    return uses;
  }

  void bury(const std::vector<core::range>& places, const work_set& uses) {
    for (const core::range place : places) world_.bury(place, uses);
  }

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
      case 0: pool_->cached.trim(pick(8) * scale_); break;
      case 1:
        pool_->held.bounds.own.set_limit(random_budget());
        pool_->cached.trim(pool_->held.bounds.own.limit());
        break;
      case 2: std::ignore = pool_->cached.reserve(pick(8) * scale_); break;
      case 3: pool_->cached.release_surplus(); break;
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
    queues_.push_back({q, &pool_->open_heap(q, true), &pool_->open_heap(q, false)});
  }

  // Its blocks may still be used on it, as on an adopted queue that has left the cache.
  void close_queue() {
    std::swap(random_queue(), queues_.back());
    pool_->close_heap(*queues_.back().ordered);
    pool_->close_heap(*queues_.back().idle);
    queues_.pop_back();
  }

  void allocate() {
    const open_heaps& q = random_queue();
    const bool idle = pick(4) == 0;
    const core::request r{
        random_size(), static_cast<std::uint8_t>(pick(8) == 0 ? std::countr_zero(scale_ / 2) : 0)};
    const std::size_t before = memory_->in_use();
    const core::range memory{pool_->try_allocate(idle ? *q.idle : *q.ordered, r), r.bytes};
    if (memory.start == 0) return check_accounts();
    require(memory.start % r.alignment() == 0, "a block is aligned");
    require(memory_->in_use() <= std::max(before, pool_->held.bounds.limit()) || blocks_.empty(),
            "growth stops at the budget");
    check_what_went_back();
    const auto places = memory_->places_of({memory.start, r.size()});
    for (const core::range place : places) require_unowned(place);
    joined_blocks_ += places.size() > 1 ? 1U : 0U;
    blocks_.push_back({memory, idle, {q.queue}, {}, places});
    require_ready(blocks_.back());
    if (pick(4) != 0) use(blocks_.back());
  }

  void use(owner& b) { use_on(b, *b.users[pick(b.users.size())]); }

  void use_on(owner& b, model_queue& q, const work_set& dependencies = {}) {
    require(includes(q.submit(b.uses, dependencies), former_uses(b.memory)),
            "no byte has two owners without order between them");
  }

  void declare(owner& b, const std::shared_ptr<model_queue>& q) {
    const auto found = pool_->live.declare(q, b.memory.start + pick(b.memory.size));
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
    if (!pool_->live.resize(q, b.memory.start, bytes, idle)) return;
    b.users.push_back(q);
    const core::range before{b.memory.start, core::round_up(b.memory.size, core::granule)};
    const core::range after{b.memory.start, core::round_up(bytes, core::granule)};
    if (after.size < before.size) world_.bury({after.end(), before.size - after.size}, b.uses);
    if (after.size > before.size) require_unowned({before.end(), after.size - before.size});
    if (idle && after.size > before.size) {
      require(includes(world_.finished, former_uses({before.end(), after.size - before.size})),
              "idle memory grows by idle memory");
    }
    b.memory.size = bytes;
    b.places = {after};
    use(b);
  }

  void deallocate() {
    std::swap(blocks_[pick(blocks_.size())], blocks_.back());
    owner b = std::move(blocks_.back());
    blocks_.pop_back();
    const auto home = std::ranges::find(queues_, b.users.front(), &open_heaps::queue);
    const open_heaps& q = home != queues_.end() && pick(4) != 0 ? *home : random_queue();

    // A program may use a block on the queue that frees it, if it orders that use itself.
    if (pick(2) == 0) use_on(b, *q.queue, former_uses(b.memory));
    std::shared_ptr<core::timeline> events;
    if (pick(6) == 0) {
      work_set covered = q.queue->in_order() ? work_set{} : b.uses & q.queue->everything();
      covered |= random_queue().queue->submit(covered, former_uses(b.memory));
      b.uses.set(world_.work_count - 1);
      events = core::timeline_of(std::make_shared<model_marker>(world_, covered));
    }
    const bool quickly = !events && (core::suballocator::deallocate(*q.ordered, b.memory.start) ||
                                     core::suballocator::deallocate(*q.idle, b.memory.start));
    require(quickly || pool_->live.deallocate(q.queue, b.memory.start, events),
            "a live block can be freed");
    require(!pool_->live.deallocate(q.queue, b.memory.start), "a double free is refused");
    bury(b.places, b.uses);
  }

  void require_unowned(core::range memory) const {
    for (const owner& b : blocks_) {
      for (const core::range place : b.places)
        require(!overlap(place, memory), "live blocks are disjoint");
    }
  }

  void require_ready(const owner& b) const {
    require(!b.born_idle || includes(world_.finished, former_uses(b.memory)),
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
      pool_->cached.trim(0);
      require(!blocks_.empty() || memory_->in_use() == 0, "trim gives everything back");
      check_what_went_back();
    }
    for (const owner& b : std::exchange(blocks_, {})) bury(b.places, b.uses);
    pool_.reset();
    check_what_went_back();
    require(memory_->in_use() == 0, "nothing leaks");
  }

  world world_;
  std::size_t scale_;
  bool is_virtual_ = false;
  std::shared_ptr<model_memory> memory_;
  std::shared_ptr<core::suballocator> pool_;
  std::vector<open_heaps> queues_;
  std::vector<owner> blocks_;
  std::size_t joined_blocks_ = 0;
};

}  // namespace cistern::model
