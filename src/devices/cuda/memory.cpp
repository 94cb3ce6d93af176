#include "devices/cuda/memory.hpp"

#include "base/finally.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::on_cuda {
namespace {

using core::range;

// Only out_of_memory is a refusal here. Any other failure is undone and thrown.
class device_pages final : public core::virtual_memory {
public:
  explicit device_pages(const device& card) : card_{card} {}

  [[nodiscard]] std::size_t page_size() const override {
    constexpr int least = 0;
    std::size_t bytes = 0;
    const context_scope inside = card_.enter();
    cu().MemGetGranularity(&bytes, &properties_, least);
    return core::usable_page_size(bytes);
  }

  address reserve(std::size_t bytes) override {
    address start = 0;
    const context_scope inside = card_.enter();
    return cu().MemAddressReserve.unless(status::out_of_memory, &start, bytes, 0, 0, 0) ? start : 0;
  }

  void unreserve(range space) override {
    card_.give_back(cu().MemAddressFree, space.start, space.size);
  }

  bool map(range pages) override {
    driver_api::pages fresh = 0;
    const context_scope inside = card_.enter();
    return cu().MemCreate.unless(status::out_of_memory, &fresh, pages.size, &properties_, 0) &&
           map_and_release(fresh, pages);
  }

  [[nodiscard]] bool can_map_again() const override { return true; }

  bool map_again(range mapped, address at) override {
    driver_api::pages same = 0;
    const context_scope inside = card_.enter();
    cu().MemRetainAllocationHandle(&same, mapped.start);
    return map_and_release(same, {at, mapped.size});
  }

  void unmap(range pages) override { card_.give_back(cu().MemUnmap, pages.start, pages.size); }

private:
  // The driver keeps the pages until their last mapping has gone.
  bool map_and_release(driver_api::pages memory, range at) {
    const core::finally release{[&] { cu().MemRelease(memory); }};
    std::call_once(found_peers_, [&] { access_ = cards_with_a_path(); });
    if (!cu().MemMap.unless(status::out_of_memory, at.start, at.size, 0, memory, 0)) return false;

    bool is_usable = false;
    const core::finally undo{[&] {
      if (!is_usable) unmap(at);
    }};
    return is_usable = cu().MemSetAccess.unless(status::out_of_memory, at.start, at.size,
                                                access_.data(), access_.size());
  }

  // Enabling peer access does not reach virtual memory. Asking for it without a path is an error.
  [[nodiscard]] std::vector<page_access> cards_with_a_path() const {
    std::vector<page_access> cards;
    for (const device* other : find_cards().cards) {
      if (other->has_path_to(card_)) cards.push_back({.from = {.ordinal = other->ordinal}});
    }
    return cards;
  }

  static constexpr int has_rdma_for_virtual_memory = 110;
  static constexpr int has_file_descriptors = 103;  // through which other processes can map pages

  const device& card_;
  const page_properties properties_{
      .handle_types = card_.attribute(has_file_descriptors) != 0 ? as_file_descriptor : 0,
      .where = {.ordinal = card_.ordinal},
      .allows_rdma = card_.attribute(has_rdma_for_virtual_memory) != 0};
  std::once_flag found_peers_;
  std::vector<page_access> access_;
};

class driver_source final : public core::memory_source {
public:
  driver_source(const device& card, kind memory) : card_{card}, kind_{memory} {
    if (memory == kind::device && card.facts().info.virtual_memory) pages_.emplace(card);
  }

  address allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    constexpr unsigned for_every_card = 3;  // portable and mapped
    constexpr unsigned for_every_stream = 1;
    constexpr status refused = status::out_of_memory;
    address start = 0;
    const context_scope inside = card_.enter();
    if (kind_ == kind::device) return cu().MemAlloc.unless(refused, &start, bytes) ? start : 0;
    if (kind_ == kind::pinned)
      return cu().MemHostAlloc.unless(refused, &start, bytes, for_every_card) ? start : 0;
    return cu().MemAllocManaged.unless(refused, &start, bytes, for_every_stream) ? start : 0;
  }

  void release(range slab) override {
    card_.give_back(kind_ == kind::pinned ? cu().MemFreeHost : cu().MemFree, slab.start);
  }

  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  [[nodiscard]] std::string description() const override { return std::string{to_string(kind_)}; }
  core::virtual_memory* mappable() override { return pages_ ? &*pages_ : nullptr; }

private:
  const device& card_;
  const kind kind_;
  const std::size_t capacity_ = card_.facts().capacity(kind_);
  std::optional<device_pages> pages_;
};

}  // namespace

std::unique_ptr<core::memory_source> make_source(const device& card, kind memory) {
  return std::make_unique<driver_source>(card, memory);
}

}  // namespace cistern::on_cuda
