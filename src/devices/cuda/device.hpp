// An NVIDIA card, through its driver alone.
#pragma once

#include <map>
#include <mutex>

#include "base/guarded.hpp"
#include "devices/cuda/driver.hpp"

namespace cistern::on_cuda {

// It is its own and only context: the card's primary one, which CUDA's runtime and SYCL use too.
// That is opened by the first call that needs it. There is one for each card, for the life of the
// process.
class device final : public core::device_api, public core::context_api {
public:
  explicit device(int number);

  [[nodiscard]] const core::device_facts& facts() const override { return facts_; }
  [[nodiscard]] std::optional<std::size_t> free_bytes() const override;
  [[nodiscard]] bool has_kernels() const override;
  bool gain_access(const core::device_api& other, kind memory) override;
  std::shared_ptr<core::context_api> open(bool own_context) override;

  [[nodiscard]] core::device_api& owner() const override { return const_cast<device&>(*this); }
  // All cards have one address space.
  [[nodiscard]] std::size_t address_space() const override { return core::address_of(&cu()); }
  core::memory_source& source(kind memory) override {
    return *sources_.at(static_cast<std::size_t>(memory));
  }
  [[nodiscard]] kind classify(const void* pointer) const override;

  std::shared_ptr<core::stream> make_stream(const queue_options& options,
                                            std::shared_ptr<core::error_log> errors) override;
  std::shared_ptr<core::stream> wrap(void* native, std::function<void()> on_release) override;

  bool pin(core::range memory) override;
  void unpin(address start) override;
  std::size_t export_allocation(address inside, core::driver_handle& name) override;
  address import_allocation(const core::driver_handle& name, int exporting_process) override;
  void close_import(address allocation) override;

  [[nodiscard]] handle context() const;
  [[nodiscard]] bool has_context(handle context) const { return context_ == context; }
  // Every call to the driver is made inside one of these. Throws driver_error after a reset.
  [[nodiscard]] context_scope enter() const;
  // Makes a call that gives something back. After a reset that thing is gone already, and its
  // address or handle may be the program's by now, so this does nothing.
  template <class... Parameters>
  void give_back(const entry<Parameters...>& call, std::type_identity_t<Parameters>... what) const {
    if (was_reset()) return;
    const context_scope inside{context()};
    call.unless(status::deinitialized, what...);
  }
  // Whether the hardware and the driver let this card touch the other's device memory.
  [[nodiscard]] bool has_path_to(const device& other) const;
  // Throws context_mismatch for a stream of another card or context.
  void require_own(handle stream) const;
  // Waits for every stream of the card.
  void synchronize() const;
  [[nodiscard]] int attribute(int which) const;
  // A kernel of a module, which the driver compiles on first need. Both texts must last for good.
  [[nodiscard]] handle function(const char* ptx, const char* name) const;

  const int ordinal;
  core::guarded<std::vector<handle>> spare_events;

private:
  [[nodiscard]] bool was_reset() const;
  [[nodiscard]] bool enable_access_to(const device& peer) const;

  const core::device_facts facts_;
  std::array<std::unique_ptr<core::memory_source>, 3> sources_;

  mutable std::atomic<handle> context_{nullptr};
  mutable std::atomic<std::uint64_t> context_id_{0};
  mutable std::once_flag asked_for_kernels_;
  mutable bool has_kernels_ = false;
  mutable core::guarded<std::map<const char*, handle>> modules_and_functions_;
  core::guarded<std::map<const device*, bool>> has_access_;
};

struct card_list {
  std::vector<device*> cards;  // by ordinal
  std::string why_none;        // a clause, if there are none

  // Null if there is no such card.
  [[nodiscard]] device* numbered(int ordinal) const {
    const auto index = static_cast<std::size_t>(ordinal);
    return index < cards.size() ? cards[index] : nullptr;
  }
};

// Starts the driver, if there is one. It opens no card.
const card_list& find_cards();

// The card that a stream is of. The default streams are those of the thread's current card or, as
// in CUDA's runtime, of the first if it has none. Throws device_not_found without a card.
device& card_of(handle stream);

}  // namespace cistern::on_cuda
