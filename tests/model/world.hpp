// A device that is as late as the rules allow, and an oracle that knows nothing of the pool.
//
// Nothing here ever runs. Each piece of work gets a number, and all that is tracked is which work
// is certain to finish before which. Work finishes only when the host waits for it or, in some
// episodes, by chance when the host asks.
#pragma once

#include <array>
#include <bitset>
#include <random>
#include <stdexcept>
#include <vector>

#include "devices/simulated/driver.hpp"
#include "order/timeline.hpp"

namespace cistern::model {

using work_set = std::bitset<1024>;

struct violation : std::logic_error {
  using std::logic_error::logic_error;
};

struct injected_failure : std::runtime_error {
  injected_failure() : std::runtime_error{"injected failure"} {}
};

inline void require(bool holds, const char* rule) {
  if (!holds) throw violation{rule};
}

inline bool includes(const work_set& whole, const work_set& part) { return (part & ~whole).none(); }

struct world {
  explicit world(std::uint64_t seed) : random{seed} {}

  bool one_in(unsigned n) { return n != 0 && random() % n == 0; }

  core::driver_profile random_profile() {
    return core::driver_profile::named(std::array{"cuda", "level-zero", "hip"}[random() % 3]);
  }

  // Memory whose owner is gone, with the work that used it.
  void bury(core::range memory, const work_set& uses) {
    std::erase_if(graves, [&](const grave& g) { return includes(finished, g.uses); });
    graves.push_back({memory, uses});
  }

  [[nodiscard]] work_set former_uses(core::range memory) const {
    work_set uses;
    for (const grave& g : graves) {
      if (overlap(g.memory, memory)) uses |= g.uses;
    }
    return uses;
  }

  struct grave {
    core::range memory;
    work_set uses;
  };

  std::mt19937_64 random;
  work_set finished;  // as far as the host can know
  std::size_t work_count = 0;
  unsigned eagerness = 0;     // one poll in so many finds its work done; 0 for none
  unsigned failure_rate = 0;  // one device call in so many fails; 0 for none
  std::vector<grave> graves;
};

struct model_marker final : core::marker {
  model_marker(world& w, const work_set& work) : owner{w}, behind{work} {}

  bool reached() override {
    if (owner.one_in(owner.eagerness)) wait();
    return includes(owner.finished, behind);
  }
  void wait() override { owner.finished |= behind; }

  world& owner;
  work_set behind;
};

class model_queue final : public core::timeline {
public:
  model_queue(world& w, bool ordered) : timeline{ordered}, world_{w} {}

  // Submits work, adds it to `uses`, and returns what is certain to finish before it starts.
  work_set submit(work_set& uses, const work_set& dependencies = {}) {
    const work_set before = held_for_ | world_.finished | dependencies;
    const std::size_t work = world_.work_count++;
    uses.set(work);
    everything_ |= before;
    everything_.set(work);
    if (in_order()) held_for_ = everything_;
    return before;
  }

  void finish_everything() {
    drain([&] { world_.finished |= everything_; });
  }

  [[nodiscard]] const work_set& everything() const { return everything_; }

private:
  [[nodiscard]] bool is_known_idle() override {
    return world_.one_in(2) && includes(world_.finished, everything_);
  }

  // A marker holds nothing back, even on an out-of-order queue.
  std::shared_ptr<core::marker> submit_marker() override {
    if (world_.one_in(world_.failure_rate)) throw injected_failure{};
    return std::make_shared<model_marker>(world_, everything_);
  }

  void submit_wait(core::marker& point) override {
    if (world_.one_in(world_.failure_rate)) throw injected_failure{};
    const auto* const on_device = dynamic_cast<model_marker*>(&point);
    if (on_device == nullptr) return point.wait();
    held_for_ |= on_device->behind;
    everything_ |= held_for_;
  }

  world& world_;
  work_set everything_;
  work_set held_for_;
};

// Notes what the oracle has to say when memory goes back to the driver.
class model_memory final : public core::simulated_memory {
public:
  model_memory(world& w, core::driver_profile t) : simulated_memory{std::move(t)}, world_{w} {}

  void release(core::range memory) override {
    gave_back_busy_memory =
        gave_back_busy_memory || !includes(world_.finished, world_.former_uses(memory));
    given_back.push_back(memory);
    simulated_memory::release(memory);
  }

  // A joined block's memory has other addresses too. The oracle follows both.
  [[nodiscard]] std::vector<core::range> places_of(core::range memory) const {
    std::vector<core::range> places{memory};
    for (core::address next = memory.start; next < memory.end();) {
      core::range first = first_mapping_of(next);
      first.size = std::min(first.size, memory.end() - next);
      if (first.start != next) places.push_back(first);
      next += first.size;
    }
    return places;
  }

  bool gave_back_busy_memory = false;  // not thrown: this may happen in a destructor
  std::vector<core::range> given_back;

private:
  world& world_;
};

}  // namespace cistern::model
