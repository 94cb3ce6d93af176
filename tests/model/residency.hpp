// One seeded random program that sleeps, spills, exports and records graphs. Beside the order of
// work, its oracle follows what each block holds.
#pragma once

#include <cistern/error.hpp>

#include <algorithm>
#include <list>
#include <map>

#include "pool/graph_blocks.hpp"
#include "pool/pool.hpp"
#include "pool/spill/spiller.hpp"
#include "world.hpp"

namespace cistern::model {

class residency_episode final : core::sleep_store {
public:
  struct coverage {
    std::size_t sleeps = 0;
    std::size_t spills = 0;
    std::size_t shared_temporaries = 0;
  };

  residency_episode(std::uint64_t seed, coverage& seen) : world_{seed}, seen_{seen} {
    world_.eagerness = pick(2) == 0 ? 0 : 1 + static_cast<unsigned>(pick(20));
    world_.failure_rate = pick(3) == 0 ? 30 : 0;
    core::driver_profile rules = world_.random_profile();
    rules.capacity = 64 * scale;
    rules.forced_page = scale / 8;
    rules.refuses = [this](std::size_t) { return world_.one_in(world_.failure_rate); };
    memory_ = std::make_shared<model_memory>(world_, rules);
    pool_ = core::pool::create(memory_, {.virtual_backing = pick(4) != 0,
                                         .budget = (6 + pick(10)) * scale,
                                         .pending_limit = scale << pick(6),
                                         .small_below = scale / 8});
    for (const bool in_order : {true, true, true, pick(2) == 0, true})
      queues_.push_back(std::make_shared<model_queue>(world_, in_order));
    for (const auto& q : queues_) heaps_.push_back(&pool_->open_heap(q, true));
    idle_heap_ = &pool_->open_heap(queues_[0], false);
    spills_.host_limit = pick(2) == 0 ? core::unlimited : pick(16) * scale;
    spiller_.emplace(std::make_unique<link>(*this), spills_);
  }

  // Returns the number of operations. Throws violation.
  std::size_t run() {
    std::size_t operations = 0;
    for (; operations < 600 && world_.work_count + 64 < work_set{}.size(); ++operations) {
      try {
        step();
      } catch (const out_of_memory&) {
        pool_->validate();
      } catch (const injected_failure&) {
        pool_->validate();
      }
      forget_what_went_back();
    }
    finish();
    return operations;
  }

private:
  static constexpr std::size_t scale = 64 * core::KiB;
  static constexpr std::size_t inbound = 0;  // the spiller's two queues; the program has the others
  static constexpr std::size_t outbound = 1;

  // Memory on either side, with the work that has used it and, by number, what it holds.
  struct region {
    std::vector<core::range> places;
    work_set uses{};
    work_set last_copy{};  // into it
    int value = 0;
  };

  struct plain_block {
    core::address start;
    std::size_t queue;
    int value = 0;
    bool discardable = false;
  };

  struct spillable {
    core::spiller::handle item;
    int value = 0;
    std::vector<std::size_t> holders{};
    core::address held_at = 0;
  };

  class link final : public core::spiller::link {
  public:
    explicit link(residency_episode& e)
        : e_{e},
          in_{e.queues_[residency_episode::inbound]},
          out_{e.queues_[residency_episode::outbound]} {}

    [[nodiscard]] const std::shared_ptr<core::timeline>& inbound() const override { return in_; }
    [[nodiscard]] const std::shared_ptr<core::timeline>& outbound() const override { return out_; }

    core::address allocate_on_device(const core::spiller::contents& what) override {
      return e_.allocate(*e_.heaps_[residency_episode::inbound], what.bytes);
    }
    core::address allocate_on_host(const core::spiller::contents& /*what*/) override {
      if (e_.world_.one_in(e_.world_.failure_rate)) return 0;
      return e_.regions_.emplace(++e_.host_blocks_, region{}).first->first;
    }
    void free(core::address start, const core::dependencies& work) override {
      if (start > e_.host_blocks_) return e_.free(residency_episode::outbound, start, work);
      const unsigned rate = std::exchange(e_.world_.failure_rate, 0);
      model_queue probe{e_.world_, true};
      work.make_wait(probe);
      probe.follow(*out_, out_->now());
      e_.world_.failure_rate = rate;
      require(includes(probe.everything() | e_.world_.finished,
                       e_.regions_.extract(start).mapped().uses),
              "a host block is freed after its copies");
    }
    void upload(core::address host, core::range device) override {
      e_.copy(residency_episode::inbound, host, device.start);
    }
    void download(core::range device, core::address host) override {
      e_.copy(residency_episode::outbound, device.start, host);
    }
    void note_spill(core::range /*device*/, const core::spiller::contents& /*what*/) override {
      ++e_.seen_.spills;
    }

  private:
    residency_episode& e_;
    const std::shared_ptr<core::timeline> in_;
    const std::shared_ptr<core::timeline> out_;
  };

  std::size_t pick(std::size_t choices) { return world_.random() % choices; }
  std::size_t random_size() { return pick(3) == 0 ? scale : 1 + pick(2 * scale >> pick(5)); }
  std::size_t random_queue() { return 2 + pick(2); }
  void maybe_fail() {
    if (world_.one_in(world_.failure_rate)) throw injected_failure{};
  }

  template <class T>
  T take_one(std::vector<T>& list) {
    std::swap(list[pick(list.size())], list.back());
    T one = std::move(list.back());
    list.pop_back();
    return one;
  }

  void step() {
    const std::size_t roll = pick(100);
    if (roll < 3 || pool_->is_suspended()) return sleep_or_wake();
    if (roll < 15) return add_block();
    if (roll < 27) return free_block();
    if (roll < 32) return check_block();
    if (roll < 38) return export_or_end();
    if (roll < 43) return graph_ ? end_graph() : record_graph();
    if (roll < 47) return replay_graph();
    if (roll < 57 || spillables_.empty()) return add_or_remove_spillable();
    spillable& s = spillables_[pick(spillables_.size())];
    if (roll < 62) return spiller_->prefetch(s.item);
    if (s.holders.size() < 2 && pick(3) != 0) hold(s);
    while (!s.holders.empty() && pick(6) != 0) let_go(s);
  }

  // ---- The pool, as the runtime drives it

  core::address allocate(core::queue_heap& heap, std::size_t bytes) {
    const core::request r{bytes};
    core::address start = 0;
    while ((start = pool_->try_allocate(heap, r)) == 0) {
      if (!spiller_->spill_one()) throw out_of_memory{"full"};
    }
    forget_what_went_back();
    region fresh{memory_->places_of({start, r.size()})};
    for (const core::range place : fresh.places) {
      require(!is_owned(place), "live, exported and captured blocks are disjoint");
      fresh.uses |= fresh.last_copy |= world_.former_uses(place);
    }
    regions_.emplace(start, std::move(fresh));
    return start;
  }

  void free(std::size_t queue, core::address start, const core::dependencies& work = {}) {
    core::dependencies all = work;
    all.add(queues_[queue], queues_[queue]->now());
    if (work.empty() && core::pool::deallocate(*heaps_[queue], start)) {
      require(!pool_->retained.contains(start), "a retained block is not freed on a fast path");
    } else if (pool_->retained.defer_free(start, all)) {
      return;
    } else {
      require(pool_->deallocate(queues_[queue], start, core::timeline_of(all)),
              "a live block can be freed");
    }
    const region gone = regions_.extract(start).mapped();
    for (const core::range place : gone.places) world_.bury(place, gone.uses);
  }

  [[nodiscard]] bool is_owned(core::range memory) const {
    return std::ranges::any_of(regions_, [&](const auto& r) {
      return std::ranges::any_of(r.second.places,
                                 [&](core::range p) { return overlap(p, memory); });
    });
  }

  void use(std::size_t queue, core::address start) {
    region& r = regions_.at(start);
    require(includes(queues_[queue]->submit(r.uses), r.last_copy),
            "a block is used after its previous life, and after its contents have arrived");
  }

  void copy(std::size_t queue, core::address from, core::address to) {
    maybe_fail();
    region& source = regions_.at(from);
    region& target = regions_.at(to);
    work_set done;
    require(includes(queues_[queue]->submit(done), source.uses | target.uses),
            "a copy follows every use of both its ends");
    source.uses |= done;
    target.uses |= target.last_copy = done;
    target.value = source.value;
  }

  void forget_what_went_back() {
    require(!memory_->gave_back_busy_memory, "memory goes back to the driver only when idle");
    for (const core::range memory : std::exchange(memory_->given_back, {})) {
      require(pool_->is_suspended() || !is_owned(memory), "only unused memory goes back");
      for (auto& [start, r] : regions_) {
        if (std::ranges::any_of(r.places, [&](core::range p) { return overlap(p, memory); }))
          r.value = -1;
      }
    }
  }

  // ---- Ordinary blocks, and exports of them

  void add_block() {
    if (blocks_.size() > 4) return;
    const std::size_t queue = random_queue();
    plain_block b{allocate(*heaps_[queue], random_size()), queue, ++values_, pick(5) == 0};
    if (b.discardable) pool_->mark_discardable(b.start);
    use(queue, b.start);
    regions_.at(b.start).value = b.value;
    blocks_.push_back(b);
  }

  void check_block() {
    for (const plain_block& b : blocks_)
      require(b.discardable || regions_.at(b.start).value == b.value, "a block keeps its contents");
    if (!blocks_.empty()) use(blocks_.back().queue, blocks_.back().start);
  }

  void free_block() {
    if (blocks_.empty()) return;
    const plain_block b = take_one(blocks_);
    free(b.queue, b.start);
  }

  void export_or_end() {
    if (exports_.size() < 2 && !blocks_.empty()) {
      pool_->retain(exports_.emplace_back(blocks_[pick(blocks_.size())].start));
    } else if (!exports_.empty()) {
      const core::address start = take_one(exports_);
      require(regions_.contains(start) && pool_->find(start), "an exported block stays");
      if (const auto work = pool_->retained.let_go(start)) free(random_queue(), start, *work);
    }
  }

  // ---- A graph

  void record_graph() {
    graph_queue_ = random_queue();
    replay_queue_ = 2 + pick(3);  // the last queue does nothing else
    const auto& q = queues_[graph_queue_];
    const auto replaying = std::make_shared<core::graph_queues>();
    replaying->add(q);
    replaying->add(queues_[replay_queue_]);
    graph_.emplace(*pool_, replaying);
    std::vector<core::address> live;
    std::vector<core::address> spare;
    for (std::size_t left = pick(8); left != 0; --left) {
      if (!live.empty() && pick(2) == 0) {
        graph_->free(*q, spare.emplace_back(take_one(live)));
        continue;
      }
      const std::size_t bytes = 1 + pick(scale / 2);
      core::address start = graph_->reuse(*q, {bytes});
      if (start != 0) {
        require(q->in_order() && std::erase(spare, start) == 1 && pool_->find(start)->size >= bytes,
                "a graph uses again only what it has freed in order");
        ++seen_.shared_temporaries;
        live.push_back(start);
        continue;
      }
      try {
        start = allocate(*idle_heap_, bytes);
      } catch (const std::runtime_error&) {
        break;
      }
      graph_->add(q, {start, bytes}, true);
      captured_.push_back(live.emplace_back(start));
    }
    for (const core::address start : live) graph_->free(*q, start);

    // An input, which the graph reads at each replay.
    const auto input = std::ranges::find(blocks_, graph_queue_, &plain_block::queue);
    if (input == blocks_.end()) return;
    graph_->free(*q, captured_.emplace_back(input->start));
    require(graph_->reuse(*q, {pool_->find(input->start)->size}) != input->start,
            "an input is not a temporary");
    blocks_.erase(input);
  }

  void replay_graph() {
    if (replay_queue_ != graph_queue_)
      queues_[replay_queue_]->follow(*queues_[graph_queue_], queues_[graph_queue_]->now());
    for (const core::address start : captured_) {
      require(regions_.contains(start), "a graph's addresses stay its own");
      use(replay_queue_, start);
    }
  }

  void end_graph() {
    graph_->let_go(
        [&](core::address start, const core::dependencies& work) { free(inbound, start, work); });
    graph_.reset();
    captured_.clear();
  }

  // ---- Spillable blocks

  void add_or_remove_spillable() {
    if (spillables_.size() < 12) return spillables_.push_back({spiller_->add({random_size()})});
    remove(take_one(spillables_));
  }

  void remove(spillable s) {
    const unsigned rate = std::exchange(world_.failure_rate, 0);
    while (!s.holders.empty()) let_go(s);
    world_.failure_rate = rate;
    spiller_->remove(s.item);
  }

  void hold(spillable& s) {
    const std::size_t queue = random_queue();
    const bool writes = pick(2) == 0;
    const core::address start = spiller_->hold(s.item, queues_[queue], writes);
    require(s.holders.empty() || start == s.held_at, "a held block does not move");
    s.holders.push_back(queue);
    s.held_at = start;
    require(s.value == 0 || regions_.at(start).value == s.value,
            "a spillable block keeps its contents");
    use(queue, start);
    if (writes) regions_.at(start).value = s.value = ++values_;
    require(spills_.totals.host_bytes <= spills_.host_limit, "spilling stops at its limit");
  }

  void let_go(spillable& s) {
    const std::size_t queue = take_one(s.holders);
    require(regions_.contains(s.held_at), "a held block is not spilled");
    use(queue, s.held_at);
    spiller_->let_go(s.item, queues_[queue]);
  }

  // ---- Sleep

  void sleep_or_wake() {
    if (!pool_->can_suspend()) return;
    if (pool_->is_suspended()) {
      if (pick(4) == 0) return free_block();
      if (pick(4) == 0) pool_->trim(0);
      return pool_->resume(*this);
    }
    spiller_->work_of_holders().wait();
    pool_->suspend(*this);
    require(memory_->in_use() == 0 && pool_->stats().reserved_bytes == 0,
            "a suspended pool holds nothing");
    ++seen_.sleeps;
  }

  void save(std::vector<core::range> memory) override {
    maybe_fail();
    forget_what_went_back();
    saved_.clear();
    for (const auto& [start, r] : regions_) {
      if (r.places.empty()) continue;
      require(includes(world_.finished, r.uses), "a pool sleeps only after its work");
      // A joined block is reached through its parts, which follow its own address in the list.
      const auto parts = std::span{r.places}.subspan(r.places.size() > 1 ? 1 : 0);
      const auto is_saved = [&](core::range part) {
        return std::ranges::any_of(
            memory, [&](core::range m) { return m.contains(part.start) && part.end() <= m.end(); });
      };
      if (std::ranges::all_of(parts, is_saved)) saved_[start] = r.value;
    }
    if (pick(2) == 0) {  // as another thread might, while the copies run
      free_block();
      pool_->trim(0);
    }
    for (const core::range m : memory) std::ignore = memory_->places_of(m);  // throws unless mapped
  }

  void restore() override {
    forget_what_went_back();
    maybe_fail();
    for (auto& [start, r] : regions_) {
      if (r.places.empty()) continue;
      require(memory_->places_of(r.places.front()) == r.places, "a block wakes where it slept");
      if (saved_.contains(start)) r.value = saved_[start];
    }
  }

  void finish() {
    world_.failure_rate = 0;
    if (pool_->is_suspended() && pick(2) == 0) pool_->resume(*this);
    forget_what_went_back();
    if (graph_) end_graph();
    while (!spillables_.empty()) remove(take_one(spillables_));
    require(spills_.totals.host_bytes == 0 && spills_.totals.spilled_bytes == 0,
            "the host's accounts return to 0");
    spiller_.reset();
    pool_.reset();
    require(!memory_->gave_back_busy_memory && memory_->in_use() == 0, "nothing leaks");
  }

  world world_;
  coverage& seen_;
  std::shared_ptr<model_memory> memory_;
  std::shared_ptr<core::pool> pool_;
  std::vector<std::shared_ptr<model_queue>> queues_;
  std::vector<core::queue_heap*> heaps_;
  core::queue_heap* idle_heap_ = nullptr;
  core::spill_account spills_;
  std::optional<core::spiller> spiller_;
  std::optional<core::graph_blocks> graph_;
  std::size_t graph_queue_ = 0;
  std::size_t replay_queue_ = 0;

  std::map<core::address, region> regions_;  // the host's have small numbers
  core::address host_blocks_ = 0;
  int values_ = 0;
  std::map<core::address, int> saved_;
  std::vector<plain_block> blocks_;
  std::vector<spillable> spillables_;
  std::vector<core::address> exports_;
  std::vector<core::address> captured_;
};

}  // namespace cistern::model
