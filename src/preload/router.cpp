// Serves an unmodified program's USM calls from pools, with plain SYCL's meaning.
#include <cistern/cistern.hpp>

#include <atomic>
#include <bit>
#include <sstream>

#include "preload/call_stack.hpp"
#include "preload/program_queues.hpp"
#include "preload/protocol.hpp"

namespace cistern::preload {
namespace {

// One kind of memory on one device in one context. No kernel ever runs on its queue, so a block
// that is ready in that queue's order is ready for everyone, and reuse needs no marker.
struct arena {
  arena(const sycl::context& c, const sycl::device& d, kind k)
      : context{c},
        device{d},
        quiet{sycl::queue{c, d, sycl::property::queue::in_order{}}},
        blocks{quiet, k, {.backing = backing::slabs}} {}

  sycl::context context;
  sycl::device device;
  queue quiet;
  pool blocks;
};

bool is_on(const char* variable, std::string_view value) {
  const char* const text = std::getenv(variable);
  return text != nullptr && text == value;
}

class dispatcher {
public:
  // Never destroyed: the program may free memory at any point of its exit.
  static dispatcher& instance() {
    static auto* const self = new dispatcher;
    return *self;
  }

  bool allocate(const usm_request& r, void*& result) {
    // A program that uses Cistern itself has pools already.
    if (cistern_.contains(reinterpret_cast<std::uintptr_t>(r.caller))) return false;
    const std::shared_ptr<arena> a = can_serve(r) ? arena_for(r) : nullptr;
    if (!a) return pass_through();

    // Once frees are pending the pool may wait for them, which a host task must never do.
    if ((has_postponed_ || any_free_pending_) && called_by_runtime()) return pass_through();
    finish_postponed();
    const auto& where = *static_cast<const sycl::detail::code_location*>(r.code_location);
    const char* const file = where.fileName() != nullptr ? where.fileName() : where.functionName();
    ++calls_;
    try {
      result = a->blocks.allocate<std::byte>(
          a->quiet, r.bytes,
          {.alignment = std::max<std::size_t>(r.alignment, 1),
           .ready = any_free_pending_ ? readiness::idle : readiness::queue_order,
           .place = {file != nullptr ? file : "", where.lineNumber()}});
    } catch (const out_of_memory&) {
      result = nullptr;
    }
    return true;
  }

  bool deallocate(void* pointer) {
    const std::shared_ptr<arena> a = holder_of(pointer);
    if (!a) return false;
    ++calls_;
    if (called_by_runtime() || queues_.any_records_a_graph_in(a->context)) {
      postpone(a, pointer);
    } else if (async_free_) {
      free_later(*a, pointer);
    } else {
      for (sycl::queue& q : queues_.in(a->context)) q.wait();
      free_now(*a, pointer);
      queues_.sweep();
    }
    return true;
  }

  bool is_freed(const void* pointer) { return holder_of(pointer) && !lookup(pointer); }

  bool note_queue(const sycl::queue& q, bool from_native_handle) {
    from_native_handle ? queues_.add_without_keeping(q) : queues_.add(q);
    std::call_once(first_queue_, tidy_up_at_exit);
    return true;
  }

  bool pass_through() {
    ++passed_through_;
    return false;
  }

  void write_totals() {
    if (getpid() != process_) return;
    totals sum = retired_;
    sum += {.calls = calls_, .passed_through = passed_through_};
    for (const auto& a : arenas_) sum += totals_of(*a);
    write_journal(ended, (std::ostringstream{} << sum).str());
  }

private:
  static bool can_serve(const usm_request& r) {
    const auto* properties = static_cast<const sycl::property_list*>(r.properties);
    const bool is_special =
        properties != nullptr &&
        (properties->has_property<sycl::ext::oneapi::property::usm::device_read_only>() ||
         properties
             ->has_property<sycl::ext::intel::experimental::property::usm::buffer_location>());
    return r.bytes != 0 && (r.alignment == 0 || std::has_single_bit(r.alignment)) && !is_special &&
           static_cast<sycl::usm::alloc>(r.kind) != sycl::usm::alloc::unknown;
  }

  static totals totals_of(const arena& a) {
    const statistics s = a.blocks.stats();
    return {.driver_calls = s.driver_calls(),
            .peak_live_bytes = s.peak_live_bytes,
            .peak_reserved_bytes = s.peak_reserved_bytes};
  }

  std::shared_ptr<arena> arena_for(const usm_request& r) {
    const auto* q = static_cast<const sycl::queue*>(r.queue);
    const auto* named = static_cast<const sycl::device*>(r.device);
    const sycl::context context =
        q != nullptr ? q->get_context() : *static_cast<const sycl::context*>(r.context);
    const auto usm_kind = static_cast<sycl::usm::alloc>(r.kind);
    const kind on_device = usm_kind == sycl::usm::alloc::device ? kind::device : kind::shared;
    const kind memory = usm_kind == sycl::usm::alloc::host ? kind::pinned : on_device;
    const sycl::device device = [&] {
      if (q != nullptr) return q->get_device();
      return named != nullptr ? *named : context.get_devices().front();
    }();

    std::unique_lock lock{mutex_};
    for (const auto& a : arenas_) {
      if (a->context == context && a->device == device && a->blocks.memory_kind() == memory)
        return a;
    }
    const std::shared_ptr<arena> spent = retire_one();
    lock.unlock();
    auto fresh = std::make_shared<arena>(context, device, memory);
    std::call_once(first_arena_,
                   tidy_up_at_exit);  // again, so that it precedes check mode's report
    lock.lock();
    return arenas_.emplace_back(std::move(fresh));
  }

  // A program that keeps making contexts must not keep all their pools.
  std::shared_ptr<arena> retire_one() {
    constexpr std::size_t most_arenas = 48;
    if (arenas_.size() < most_arenas) return nullptr;
    const auto unused = std::ranges::find_if(arenas_, [](const auto& a) {
      return a.use_count() == 1 && a->blocks.stats().live_blocks == 0;
    });
    if (unused == arenas_.end()) return nullptr;
    std::shared_ptr<arena> spent = *unused;
    retired_.driver_calls += spent->blocks.stats().driver_calls();
    arenas_.erase(unused);
    return spent;
  }

  std::shared_ptr<arena> holder_of(const void* pointer) {
    const std::lock_guard lock{mutex_};
    const auto found =
        std::ranges::find_if(arenas_, [&](const auto& a) { return a->blocks.owns(pointer); });
    return found != arenas_.end() ? *found : nullptr;
  }

  // Waiting on the quiet queue makes check mode poison the block, and a pool that is off return it.
  void free_now(const arena& a, void* pointer, const event_list& after = {}) const {
    try {
      cistern::deallocate(a.quiet, pointer, after);
    } catch (const invalid_pointer& failure) {
      if (!checking_) write_journal(remark, failure.what());
    }
    if (checking_ || observing_) a.quiet.wait();
  }

  void free_later(const arena& a, void* pointer) {
    any_free_pending_ = true;
    event_list barriers;
    for (sycl::queue& q : queues_.in(a.context)) {
      for (const sycl::event& barrier : portability::mark(q))
        portability::is_discarded(barrier) ? q.wait() : barriers.push_back(barrier);
    }
    free_now(a, pointer, barriers);
  }

  // A free inside a host task, a command group or the runtime's own clean-up can neither wait for
  // the queues nor submit to them. It is postponed until the program next allocates.
  [[nodiscard]] bool called_by_runtime() const { return is_called_by(runtime_); }

  void postpone(const std::shared_ptr<arena>& a, void* pointer) {
    const std::lock_guard lock{mutex_};
    postponed_.emplace_back(a, pointer);
    has_postponed_ = true;
  }

  auto take_postponed() {
    const std::lock_guard lock{mutex_};
    has_postponed_ = false;
    return std::exchange(postponed_, {});
  }

  void finish_postponed() {
    if (!has_postponed_) return;
    for (const auto& [a, pointer] : take_postponed()) {
      queues_.any_records_a_graph_in(a->context) ? postpone(a, pointer) : free_later(*a, pointer);
    }
  }

  static void tidy_up_at_exit() {
    std::atexit([] { instance().tidy_up(); });
  }

  void tidy_up() {
    if (getpid() != process_) return;
    for (const auto& [a, pointer] : take_postponed()) detail::release(a->quiet, pointer);
    queues_.deliver_last_errors();
  }

  const library runtime_ = library::find("libsycl");
  const library cistern_ = library::find("libcistern.so");
  const pid_t process_ = getpid();
  const bool async_free_ = is_on(async_free_variable, "1");
  const bool checking_ = std::getenv("CISTERN_CHECK") != nullptr;
  const bool observing_ = std::getenv("CISTERN_POOL") != nullptr;

  program_queues queues_;
  std::mutex mutex_;  // never held across a SYCL call
  std::vector<std::shared_ptr<arena>> arenas_;
  std::vector<std::pair<std::shared_ptr<arena>, void*>> postponed_;
  totals retired_;
  std::once_flag first_queue_;
  std::once_flag first_arena_;
  std::atomic<bool> has_postponed_{false};
  std::atomic<bool> any_free_pending_{false};
  std::atomic<std::uint64_t> calls_{0};
  std::atomic<std::uint64_t> passed_through_{0};
};

// Says once why calls could not be served.
void explain(const std::exception& failure) {
  static std::once_flag once;
  std::call_once(once, [&] {
    write_journal(remark, std::string{"some calls could not be served: "} + failure.what());
  });
}

template <class Call>
bool attempt(Call call, bool on_failure) noexcept {
  try {
    return call(dispatcher::instance());
  } catch (const std::exception& failure) {
    explain(failure);
    return on_failure;
  }
}

[[gnu::constructor, maybe_unused]] void begin() {
  dispatcher::instance();
  write_journal(started, "");
}

[[gnu::destructor, maybe_unused]] void end() { dispatcher::instance().write_totals(); }

}  // namespace

// A pooled block must never reach the runtime's free, so a free that fails counts as handled.
extern "C" CISTERN_API const router cistern_router{
    .allocate =
        [](const usm_request& r, void*& result) noexcept {
          return attempt([&](dispatcher& d) { return d.allocate(r, result); }, false);
        },
    .deallocate =
        [](void* pointer) noexcept {
          return attempt([&](dispatcher& d) { return d.deallocate(pointer); }, true);
        },
    .is_freed =
        [](const void* pointer) noexcept {
          return attempt([&](dispatcher& d) { return d.is_freed(pointer); }, false);
        },
    .note_queue =
        [](const void* q, bool from_native_handle) noexcept {
          const auto& made = *static_cast<const sycl::queue*>(q);
          attempt([&](dispatcher& d) { return d.note_queue(made, from_native_handle); }, false);
        }};

}  // namespace cistern::preload
