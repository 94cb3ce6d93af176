#include "engine/transfer/stager.hpp"

#include "base/life.hpp"
#include "engine/transfer/fresh_pages.hpp"

namespace cistern::engine {
namespace {

std::byte* allocate_pinned(core::memory_source& pinned, std::size_t size) {
  if (const core::address start = pinned.allocate(size, core::granule))
    return static_cast<std::byte*>(core::pointer_to(start));
  throw out_of_memory{fmt::format("out of memory: the driver cannot pin {} for a transfer",
                                  core::format_size(size))};
}

// A packed box of the same shape, of which only the part at `offset` is there.
core::strided packed_like(core::strided box, std::size_t offset, std::byte* part) {
  box.start = static_cast<std::byte*>(core::pointer_to(core::address_of(part) - offset));
  box.row_pitch = box.row_bytes;
  box.slice_pitch = box.row_bytes * box.rows;
  return box;
}

class stream_link final : public core::link {
public:
  stream_link(core::stream& commands, core::direction way, const core::strided& device)
      : stream_{commands}, uploads_{way == core::direction::upload}, device_{device} {}

  void start(std::size_t offset, std::span<std::byte> slots) override {
    if (!device_.is_contiguous()) {
      const core::strided packed = packed_like(device_, offset, slots.data());
      trips_.push_back(stream_.copy_box(uploads_ ? device_ : packed, uploads_ ? packed : device_,
                                        offset, slots.size(), nullptr));
    } else if (uploads_) {
      trips_.push_back(stream_.copy({device_.start + offset, slots.data(), slots.size()}, nullptr));
    } else {
      trips_.push_back(stream_.copy({slots.data(), device_.start + offset, slots.size()}, nullptr));
    }
    last_progress_ = clock::now();
  }

  // A runtime may promise progress only to a thread that blocks, so this does not poll for ever.
  bool retire_oldest() override {
    if (!trips_.front()->reached()) {
      if (clock::now() - last_progress_ < patience) return false;
      trips_.front()->wait();
    }
    latest = std::move(trips_.front());
    trips_.pop_front();
    last_progress_ = clock::now();
    return true;
  }

  void wait_for_all() override {
    for (const core::marker_ptr& trip : std::exchange(trips_, {})) trip->wait();
  }

  core::marker_ptr latest;

private:
  using clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds patience{2};

  core::stream& stream_;
  const bool uploads_;
  const core::strided device_;
  std::deque<core::marker_ptr> trips_;
  clock::time_point last_progress_;
};

}  // namespace

pinned_block::pinned_block(core::memory_source& pinned, std::size_t size)
    : bytes{allocate_pinned(pinned, size), size}, source_{pinned} {}

pinned_block::~pinned_block() {
  if (core::exiting) return;
  core::warn_on_failure([&] {
    if (last_use) last_use->wait();
    source_.release({core::address_of(bytes.data()), bytes.size()});
  });
}

// The device works on one round while the host packs the next. In smaller ones, the launches cost
// more than that overlap saves.
std::size_t stager::round_size(const transfer_options& limits) {
  return std::min(2 * core::MiB, core::round_down(limits.pinned_bytes / 10, core::granule));
}

std::size_t stager::trim() {
  const std::lock_guard lock{mutex_};
  std::size_t released = ring_ ? ring_->bytes.size() : 0;
  for (const auto& round : std::exchange(rounds_, {})) released += round->bytes.size();
  ring_.reset();
  return released;
}

// Short copies take turns through the ring: a device is slow to write what a CPU has just read.
// Freeing pinned memory may wait for kernels, so the ring has just two sizes.
std::span<std::byte> stager::ring_for(std::size_t bytes, const transfer_options& limits) {
  const std::size_t most = core::round_down(limits.pinned_bytes / 5 * 4, 4 * core::KiB);
  const std::size_t wanted = std::min(bytes <= 256 * core::KiB ? 2 * core::MiB : most, most);
  if (!ring_ || ring_->bytes.size() < wanted || ring_->bytes.size() > most)
    ring_.emplace(pinned_, wanted);

  const std::size_t size = std::min(core::round_up(bytes, 256 * core::KiB), ring_->bytes.size());
  if (next_in_ring_ + size > ring_->bytes.size()) next_in_ring_ = 0;
  return ring_->bytes.subspan(std::exchange(next_in_ring_, next_in_ring_ + size), size);
}

core::marker_ptr stager::send(core::direction way, const auto& host, const core::strided& device,
                              std::span<std::byte> ring, std::size_t threads) {
  if (!stream_) stream_ = context_.make_stream({}, std::make_shared<core::error_log>());
  stream_link link{*stream_, way, device};
  core::stage(way, host, link, ring, helpers, threads);
  stream_->deliver_errors();
  stream_->errors->rethrow();
  return std::move(link.latest);
}

core::marker_ptr stager::stage(core::direction way, const core::strided& pageable,
                               const core::strided& device, const transfer_options& limits,
                               std::size_t threads) {
  const std::lock_guard lock{mutex_};
  const std::span ring = ring_for(pageable.bytes(), limits);
  const std::span whole{pageable.start, pageable.bytes()};
  if (way == core::direction::download && pageable.is_contiguous() &&
      core::is_worth_populating(whole))
    core::populate(whole, helpers, threads);
  return send(way, pageable, device, ring, threads);
}

void stager::stage(core::direction way, const core::host_end& host, std::span<std::byte> device,
                   const transfer_options& limits, std::size_t threads) {
  const std::lock_guard lock{mutex_};
  std::span<std::byte> ring;
  try {
    if (context_.owner().facts().shares_pinned_allocations) ring = ring_for(host.bytes, limits);
  } catch (const out_of_memory&) {  // NOLINT(bugprone-empty-catch): a pageable ring will do
  }
  std::vector<std::byte> pageable(ring.empty() ? 4 * host.chunk : 0);
  send(way, host, {device.data(), device.size()}, ring.empty() ? pageable : ring, threads);
}

void stager::copy_in_place(const core::host_end& host, std::span<std::byte> memory,
                           std::size_t threads) {
  const std::size_t turn = std::max(host.chunk, core::huge_page);
  const std::lock_guard lock{mutex_};
  helpers.share(threads, core::divide_up(memory.size(), turn), [&](std::size_t n) {
    host.copy(n * turn, memory.subspan(n * turn, std::min(turn, memory.size() - n * turn)));
  });
}

void stager::populate(std::span<std::byte> fresh, std::size_t threads) {
  const std::lock_guard lock{mutex_};
  core::populate(fresh, helpers, threads);
}

pinned_block& stager::idle_round(const transfer_options& limits) {
  const std::size_t size = round_size(limits);
  std::erase_if(rounds_, [&](const auto& round) { return round->bytes.size() != size; });
  auto round = std::ranges::find_if(
      rounds_, [](const auto& r) { return !r->last_use || r->last_use->reached(); });
  if (round == rounds_.end() && (rounds_.size() + 1) * size <= limits.pinned_bytes / 5)
    return *rounds_.emplace_back(std::make_unique<pinned_block>(pinned_, size));
  if (round == rounds_.end()) (*(round = rounds_.begin()))->last_use->wait();
  std::rotate(round, round + 1, rounds_.end());
  rounds_.back()->last_use.reset();
  return *rounds_.back();
}

}  // namespace cistern::engine
