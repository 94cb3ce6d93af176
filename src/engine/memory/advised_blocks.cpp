#include "engine/memory/advised_blocks.hpp"

#include "engine/memory/resource.hpp"

namespace cistern::engine {

// A block that has a record is never freed on the fast path.
void advised_blocks::add(core::address start, const device_state& on, advice hint,
                         withdrawal withdraw) {
  pool_.blocks().live.edit(start, [](core::block_record& /*made*/) {});
  has_had_any_ = true;
  by_block_.with([&](auto& blocks) { blocks[start][{&on, hint}].swap(withdraw); });
}

bool advised_blocks::contains(core::address start) {
  return has_had_any_ && by_block_.with([&](auto& blocks) { return blocks.contains(start); });
}

advised_blocks::withdrawals advised_blocks::take(core::address start) {
  const auto block = by_block_.with([&](auto& blocks) { return blocks.extract(start); });
  return block ? std::move(block.mapped()) : withdrawals{};
}

// Advice changes only speed, so a failure here must not stop the free.
void advised_blocks::withdraw(core::address start) {
  if (!has_had_any_ || core::exiting) return;
  for (const auto& given : take(start)) {
    core::warn_on_failure([&] {
      const timeline_ptr end = core::timeline_of(given.second());
      pool_.blocks().live.edit(
          start, [&](core::block_record& record) { record.ready.add(end, core::only_epoch); });
    });
  }
}

}  // namespace cistern::engine
