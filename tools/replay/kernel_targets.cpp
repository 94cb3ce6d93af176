// The targets that add kernels to another.
#include "replay/target.hpp"
#include "rig/delay.hpp"

namespace cistern::cli {
namespace {

class wrapper : public target {
public:
  explicit wrapper(target& inner) : target{inner.setting}, inner_{inner} {}
  ~wrapper() override {
    core::warn_on_failure([&] { setting.synchronize(); });  // kernels may still write the word
  }

  void synchronize() override { inner_.synchronize(); }
  [[nodiscard]] std::uint64_t driver_calls() const override { return inner_.driver_calls(); }
  [[nodiscard]] std::size_t peak_reserved_bytes() const override {
    return inner_.peak_reserved_bytes();
  }

protected:
  target& inner_;
  const rig& rig_ = rig::of(setting.on);
  queue_state& first_queue_ = *setting.queues.front();
  const std::shared_ptr<std::uint32_t> word_ = make_device_word(first_queue_);
};

class busy_target final : public wrapper {
public:
  using wrapper::wrapper;

  void* allocate(const core::trace_event& e) override {
    void* const block = inner_.allocate(e);
    tick(e);
    return block;
  }
  void deallocate(const core::trace_event& e, void* block) override {
    tick(e);
    inner_.deallocate(e, block);
  }

private:
  // A kernel of this length for so many events is more than the host needs to submit them.
  static constexpr unsigned events_per_kernel = 8;
  static constexpr std::chrono::microseconds kernel_time{16};

  void tick(const core::trace_event& e) {
    if (++events_ % events_per_kernel == 0) rig_.launch(queue_of(e), kernel_);
  }

  const kernels::any kernel_ = delay(first_queue_, kernel_time, word_.get());
  std::size_t events_ = 0;
};

class verified_target final : public wrapper {
public:
  verified_target(target& inner, std::size_t slots) : wrapper{inner}, owners_(slots) {}

  void* allocate(const core::trace_event& e) override {
    void* const block = inner_.allocate(e);
    owners_[e.slot] = {++allocations_, e.stream};
    stamp(e, block, nullptr);
    return block;
  }

  void deallocate(const core::trace_event& e, void* block) override {
    queue_of(e).follow(*setting.queues[owners_[e.slot].stream]);  // as the program must have
    stamp(e, block, word_.get());
    if (!inner_.is_queue_ordered()) queue_of(e).drain();
    inner_.deallocate(e, block);
  }

  void synchronize() override {
    inner_.synchronize();
    std::uint32_t number = 0;
    rig_.copy(first_queue_, &number, word_.get(), sizeof number, true);
    if (number == 0) return;
    throw operation_failed{
        fmt::format("data mismatch: allocation {} was overwritten while it was live", number)};
  }

private:
  struct owner {
    std::uint32_t number = 0;
    std::uint16_t stream = 0;
  };

  void stamp(const core::trace_event& e, void* block, std::uint32_t* mismatch) const {
    const std::size_t per_page = setting.on.is_cpu ? 1024 : 0;
    if (e.bytes == 0) return;
    rig_.launch(queue_of(e),
                kernels::stamp{block, e.bytes, owners_[e.slot].number, mismatch, per_page});
  }

  std::vector<owner> owners_;  // by slot
  std::uint32_t allocations_ = 0;
};

}  // namespace

std::unique_ptr<target> on_busy_device(target& inner) {
  return std::make_unique<busy_target>(inner);
}

std::unique_ptr<target> verified(target& inner, std::size_t slots) {
  return std::make_unique<verified_target>(inner, slots);
}

}  // namespace cistern::cli
