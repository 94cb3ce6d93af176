#include "engine/memory/sources.hpp"

#include <sys/mman.h>

#include <cstdlib>

#include "base/host_memory.hpp"
#include "engine/process.hpp"
#include "pool/driver_rules.hpp"

namespace cistern::engine {
namespace {

class host_source final : public core::memory_source {
public:
  // Touching fresh memory page by page is several times slower than a copy into it.
  core::address allocate(std::size_t bytes, std::size_t alignment) override {
    using core::huge_page;
    const core::address start =
        core::address_of(std::aligned_alloc(alignment, core::round_up(bytes, alignment)));
    if (start != 0 && bytes >= 16 * huge_page) {
      madvise(core::pointer_to(core::round_up(start, huge_page)),
              core::round_down(bytes, huge_page) - huge_page, MADV_HUGEPAGE);
    }
    return start;
  }
  void release(core::range slab) override { std::free(core::pointer_to(slab.start)); }
  [[nodiscard]] std::size_t capacity() const override { return capacity_; }
  [[nodiscard]] std::string description() const override { return "host memory"; }

private:
  const std::size_t capacity_ = core::host_memory_size();
};

class registered_source final : public core::memory_source, core::virtual_memory {
public:
  registered_source(std::shared_ptr<core::memory_source> from,
                    const std::shared_ptr<resource>& pool)
      : from_{std::move(from)},
        pages_{from_->mappable()},
        owner_{pool},
        gauge_{pool->memory == kind::device ? pool->device.gauge : nullptr},
        largest_slab_{std::min(
            from_->largest_block(),
            core::largest_good_slab(pool->device.info.backend, pool->memory, from_->capacity()))},
        description_{
            fmt::format("{} memory on {}", to_string(pool->memory), pool->device.info.name)} {}

  core::address allocate(std::size_t bytes, std::size_t alignment) override {
    core::range slab{0, bytes};
    const auto take = [&] { return (slab.start = from_->allocate(bytes, alignment)) != 0; };
    if (!take_if_free(bytes, take, [&] { from_->release(slab); })) return 0;
    if (process::get().addresses.add(slab, owner_)) return slab.start;
    from_->release(slab);
    reject_collision();
  }
  void release(core::range slab) override {
    process::get().addresses.remove(slab.start);
    from_->release(slab);
    if (gauge_) gauge_->note_release(slab.size);
  }
  [[nodiscard]] std::size_t capacity() const override { return from_->capacity(); }
  [[nodiscard]] std::size_t largest_block() const override { return from_->largest_block(); }
  [[nodiscard]] std::size_t largest_slab() const override { return largest_slab_; }
  [[nodiscard]] std::string description() const override { return description_; }
  core::virtual_memory* mappable() override { return pages_ != nullptr ? this : nullptr; }

private:
  core::address reserve(std::size_t bytes) override {
    const core::range space{pages_->reserve(bytes), bytes};
    if (space.start == 0 || process::get().addresses.add(space, owner_)) return space.start;
    pages_->unreserve(space);
    reject_collision();
  }
  void unreserve(core::range space) override {
    process::get().addresses.remove(space.start);
    pages_->unreserve(space);
  }
  [[nodiscard]] std::size_t page_size() const override { return pages_->page_size(); }
  bool map(core::range pages) override {
    return take_if_free(
        pages.size, [&] { return pages_->map(pages); }, [&] { pages_->unmap(pages); });
  }
  [[nodiscard]] bool can_map_again() const override { return pages_->can_map_again(); }
  bool map_again(core::range mapped, core::address at) override {
    return pages_->map_again(mapped, at);
  }
  void unmap(core::range pages) override { pages_->unmap(pages); }

  bool take_if_free(std::size_t bytes, const auto& take, const auto& give_back) const {
    return gauge_ ? gauge_->take_if_free(bytes, take, give_back) : take();
  }

  [[noreturn]] void reject_collision() const {
    throw unsupported{"the driver gave " + description_ +
                      " an address that another context also uses; keep to one of the two"};
  }

  const std::shared_ptr<core::memory_source> from_;
  core::virtual_memory* const pages_;
  const std::weak_ptr<resource> owner_;
  const std::shared_ptr<memory_gauge> gauge_;  // null unless the memory is the device's
  const std::size_t largest_slab_;
  const std::string description_;
};

}  // namespace

std::shared_ptr<core::memory_source> make_source(const std::shared_ptr<resource>& pool) {
  if (pool->memory == kind::host)
    return std::make_shared<registered_source>(std::make_shared<host_source>(), pool);
  const auto driver = pool->context.source(pool->memory);
  if (pool->memory != kind::pinned) return std::make_shared<registered_source>(driver, pool);
  // The deleter keeps the driver's context alive.
  const std::shared_ptr<pinned_source> pinned{new pinned_source{pool->context.api},
                                              [driver](pinned_source* last) { delete last; }};
  return std::make_shared<registered_source>(pinned, pool);
}

}  // namespace cistern::engine
