#include "devices/cuda/stream.hpp"

#include "base/life.hpp"
#include "base/spin.hpp"
#include "devices/cuda/planes.hpp"

namespace cistern::on_cuda {

const char* const library_ptx =
#include <library.ptx.inc>
    ;

namespace {

namespace kernels = detail::kernels;
using core::marker;
using core::marker_ptr;

// A wait keeps to the work that an event stood for when it was submitted. So an event that nobody
// can ask about any more may be recorded again at once.
class event_marker final : public marker {
public:
  event_marker(device& on, handle behind, bool may_be_idle)
      : card_{on}, may_be_idle_{may_be_idle}, event{take_event(on)} {
    cu().EventRecord(event, behind);
  }
  event_marker(const event_marker&) = delete;
  event_marker& operator=(const event_marker&) = delete;
  ~event_marker() override {
    card_.spare_events.with([&](auto& spare) { spare.push_back(event); });
  }

  bool reached() override {
    if (is_known_reached) return true;
    const context_scope inside = card_.enter();
    return cu().EventQuery.unless(status::not_ready, event) && (is_known_reached = true);
  }

  // A stream that can say whether it is idle has been asked. To spin would be to wait for its work.
  bool reached_promptly() override {
    return may_be_idle_ && core::spin_for(std::chrono::microseconds{20}, [&] { return reached(); });
  }

  void wait() override {
    const context_scope inside = card_.enter();
    cu().EventSynchronize.unless(status::deinitialized, event);
    is_known_reached = true;
  }

private:
  static handle take_event(device& on) {
    constexpr unsigned untimed = 2;
    handle taken = nullptr;
    on.spare_events.with([&](auto& spare) {
      if (spare.empty()) return;
      taken = spare.back();
      spare.pop_back();
    });
    if (taken == nullptr) cu().EventCreate(&taken, untimed);
    return taken;
  }

  device& card_;
  const bool may_be_idle_;

public:
  handle const event;
  std::atomic<bool> is_known_reached{false};
};

// Unlike a std::thread::id, it is never given to a later thread.
std::uint64_t this_thread_number() {
  static std::atomic<std::uint64_t> threads{0};
  thread_local const std::uint64_t number = ++threads;
  return number;
}

handle create_stream(const device& on) {
  constexpr unsigned non_blocking = 1;
  const context_scope inside = on.enter();
  handle made = nullptr;
  cu().StreamCreate(&made, non_blocking);
  return made;
}

// The default streams are those of the current context. Others name their own.
status ask_if_capturing(const device& on, handle stream, int& state) {
  if (core::address_of(stream) > per_thread_stream)
    return cu().StreamIsCapturing.attempt(stream, &state);
  const context_scope inside = on.enter();
  return cu().StreamIsCapturing.attempt(stream, &state);
}

// A graph, and each executable made from it, keeps its user objects until its last launch has
// ended.
std::weak_ptr<const void> tie_to(handle graph) {
  using token = std::shared_ptr<const void>;
  constexpr unsigned unordered_destructor = 1;
  constexpr unsigned takes_the_reference = 1;
  auto owned = std::make_unique<token>(std::make_shared<char>());
  const std::weak_ptr<const void> life = *owned;
  handle object = nullptr;
  cu().UserObjectCreate(
      &object, owned.get(), [](void* kept) { delete static_cast<token*>(kept); }, 1,
      unordered_destructor);
  std::ignore = owned.release();
  cu().GraphRetainUserObject(graph, object, 1, takes_the_reference);
  return life;
}

}  // namespace

stream::stream(device& on, std::shared_ptr<core::error_log> log)
    : core::stream{true, std::move(log)},
      card{on},
      native_{create_stream(on)},
      on_release_{[this] {  // its work goes on
        core::warn_on_failure([&] { card.give_back(cu().StreamDestroy, native_); });
      }},
      program_has_it_{false} {}

stream::stream(device& on, on_cuda::handle native, std::function<void()> on_release)
    : core::stream{true, std::make_shared<core::error_log>()},
      card{on},
      native_{native},
      thread_{core::address_of(native) == per_thread_stream ? this_thread_number() : 0},
      on_release_{std::move(on_release)},
      program_has_it_{true} {
  on.require_own(native);
}

stream::~stream() {
  if (on_release_ && !core::forked) on_release_();
}

// A thread cannot name another's default stream. The legacy stream stands in for it, since the two
// wait for each other.
handle stream::name() const {
  return thread_ == 0 || thread_ == this_thread_number() ? native_ : nullptr;
}

void* stream::native() {
  program_has_it_ = true;
  return name();
}

// ---- Commands

// Under the lock, so that of two threads' events the later one stays.
marker_ptr stream::record() {
  return latest_.with([&](marker_ptr& latest) {
    return latest = std::make_shared<event_marker>(card, name(), !can_tell_if_idle());
  });
}

// True if the stream got a wait. CUDA cannot wait for work that it does not know of, so then the
// host does.
bool stream::follow_on_device(marker& point) {
  const auto* const known = dynamic_cast<event_marker*>(&point);
  if (known == nullptr) point.wait();
  if (known == nullptr || known->is_known_reached) return false;
  const context_scope inside = card.enter();
  cu().StreamWaitEvent(name(), known->event, 0);
  return true;
}

void stream::launch(const char* ptx, const char* entry_point, const void* body, std::size_t items) {
  const auto groups = static_cast<unsigned>(core::divide_up(items, kernels::group_size));
  const auto group = static_cast<unsigned>(std::min(items, kernels::group_size));
  const context_scope inside = card.enter();
  cu().LaunchKernel(card.function(ptx, entry_point), groups, 1, 1, group, 1, 1, 0, name(), &body,
                    nullptr);
}

marker_ptr stream::copy(const core::byte_copy& what, marker* after) {
  return command(after, [&] { cu().MemcpyAsync(what.to, what.from, what.bytes, name()); });
}

// The driver's own fills go up to 4 bytes, and doubling copies reach less than half their speed.
marker_ptr stream::fill(std::span<std::byte> to, std::span<const std::byte> value, marker* after) {
  return command(after, [&] {
    value.size() == 1 ? cu().MemsetD8Async(to.data(), value.front(), to.size(), name())
                      : launch(library_ptx, kernels::fill(to, value));
  });
}

marker_ptr stream::copy_box(const core::strided& to, const core::strided& from, std::size_t offset,
                            std::size_t bytes, marker* after) {
  return command(after, [&] {
    const std::optional<planes> part = planes_for_dma(card, to, from, offset, bytes);
    if (!part) return launch(library_ptx, kernels::copy_box(to, from, offset, bytes));
    const plane_copy what{.from = {.start = part->from.start, .pitch = part->from.row_pitch},
                          .to = {.start = part->to.start, .pitch = part->to.row_pitch},
                          .row_bytes = to.row_bytes,
                          .rows = part->to.rows};
    cu().Memcpy2DAsync(&what, name());
  });
}

marker_ptr stream::copy_many(std::span<const core::byte_copy> table, marker* after) {
  return launch_after(after, library_ptx,
                      kernels::any{kernels::copy_pieces{table.data(), table.size()}});
}

// Neither a graph nor a card without concurrent access takes this hint.
marker_ptr stream::prefetch(std::span<std::byte> memory, marker* after) {
  return command(after, [&] {
    if (card.facts().shares_shared_allocations && !is_recording())
      cu().MemPrefetchAsync(memory.data(), memory.size(), card.ordinal, name());
  });
}

marker_ptr stream::do_nothing(marker* after, bool /*timed*/) {
  return command(after, [] {});
}

// ---- Progress

marker_ptr stream::submit_marker() {
  if (!program_has_it_) {
    const marker_ptr known = latest_.copy();
    return known ? known : do_nothing(nullptr, false);
  }
  int state = 0;
  const status asked = ask_if_capturing(card, name(), state);
  return state != 0 || asked == status::joins_a_capture ? nullptr : do_nothing(nullptr, false);
}

void stream::submit_wait(marker& point) {
  require_not_recording(*this, "wait for other queues or events",
                        "make this call before the capture begins");
  if (follow_on_device(point)) note_wait();
}

bool stream::is_idle() {
  if (!can_tell_if_idle() || is_recording()) return false;
  const context_scope inside = card.enter();
  return cu().StreamQuery.unless(status::not_ready, name());
}

bool stream::has_finished_all() const {
  return !program_has_it_ && latest_.with([](const marker_ptr& latest) {
    return latest && static_cast<const event_marker&>(*latest).is_known_reached;
  });
}

void stream::synchronize() {
  if (is_legacy()) return do_nothing(nullptr, false)->wait();
  const context_scope inside = card.enter();
  cu().StreamSynchronize(name());
}

// ---- Graphs

bool is_capturing(const device& on, handle stream) {
  int state = 0;
  if (core::address_of(stream) > legacy_stream) ask_if_capturing(on, stream, state);
  return state != 0;
}

bool stream::is_recording() const {
  return program_has_it_.load(std::memory_order_relaxed) && is_capturing(card, name());
}

std::weak_ptr<const void> stream::graph() const {
  constexpr int active = 1;
  int state = 0;

  std::uint64_t capture = 0;
  on_cuda::handle made = nullptr;
  const context_scope inside = card.enter();
  cu().StreamGetCaptureInfo(name(), &state, &capture, &made, nullptr, nullptr);
  if (state != active) return {};
  return capture_and_graph_.with([&](auto& known) {
    if (known.first != capture || known.second.expired()) known = {capture, tie_to(made)};
    return known.second;
  });
}

}  // namespace cistern::on_cuda
