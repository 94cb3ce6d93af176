// Serves an unmodified program's USM calls from pools, with plain SYCL's meaning.
#include <atomic>
#include <bit>
#include <sstream>

#include "base/options.hpp"
#include "intercept/arenas.hpp"
#include "intercept/call_stack.hpp"
#include "intercept/transfers.hpp"

namespace cistern::intercept {
namespace {

template <class T>
const T& as(const void* object) {
  return *static_cast<const T*>(object);
}

// The typed USM calls pass on only a context. A trace puts them on the queue that their thread last
// made or named.
thread_local std::size_t latest_queue = 0;

void note_as_latest(const void* q) { latest_queue = std::hash<sycl::queue>{}(as<sycl::queue>(q)); }

transfers::mode transfers_mode() {
  const auto word = core::process_variable(transfers_variable);
  if (word == "off") return transfers::mode::off;
  return word == "on" ? transfers::mode::on : transfers::mode::automatic;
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
    // Once frees are pending the pool may wait for them, which a host task must never do.
    const bool is_served = can_serve(r) && !(async_free_ && is_called_by(runtime_));
    const std::shared_ptr<arena> a = is_served ? arena_for(r) : nullptr;
    if (!a || hosting::is_only_too_large(a->blocks, r.bytes)) {
      ++passed_through_;
      return false;
    }
    const auto& where = as<sycl::detail::code_location>(r.code_location);
    const char* const file = where.fileName() != nullptr ? where.fileName() : where.functionName();
    ++calls_;
    try {
      result = with_queue_for(*a, r.queue, [&](const queue& q) {
        return a->blocks.allocate<std::byte>(
            q, r.bytes,
            {.alignment = std::max(r.alignment, allocation_options{}.alignment),
             .ready = readiness::queue_order,
             .place = {file != nullptr ? file : "", where.lineNumber()}});
      });
      arenas_.note_allocation();
    } catch (const out_of_memory& failure) {
      // All that the program will see is a null pointer.
      std::call_once(explained_shortage_, [&] { write_journal(remark, failure.what()); });
      result = nullptr;
    }
    return true;
  }

  bool deallocate(void* pointer, const void* named_queue) {
    const std::shared_ptr<arena> a = arenas_.holder_of(pointer);
    if (!a) return false;
    ++calls_;
    try {
      with_queue_for(*a, named_queue, [&](const queue& q) {
        if (a->frees == freeing::like_runtime || (async_free_ && !has_native_handles_))
          return cistern::deallocate(a->program_queues, pointer);
        using enum hosting::program_work;
        const bool inside_runtime = is_called_by(runtime_);
        const auto usual = has_native_handles_ ? also_native : on_its_queues;
        hosting::free_like_driver(a->blocks, q, a->program_queues, pointer,
                                  inside_runtime ? queues_are_locked : usual);
        // That is when a block goes back to the driver, or is poisoned.
        if (!caching_ || (checking_ && !inside_runtime)) q.wait();
      });
    } catch (const invalid_pointer& failure) {
      if (!checking_) write_journal(remark, failure.what());
    }
    return true;
  }

  void note_native_handle() { has_native_handles_ = true; }

  bool holds(const void* pointer) { return arenas_.holder_of(pointer) != nullptr; }
  bool is_freed(const void* pointer) { return holds(pointer) && !lookup(pointer); }

  void write_totals() {
    if (getpid() != process_) return;
    totals sum = arenas_.sum();
    sum += {.calls = calls_, .passed_through = passed_through_, .transfers = transfers_made};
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

  std::shared_ptr<arena> arena_for(const usm_request& r) {
    const auto usm_kind = static_cast<sycl::usm::alloc>(r.kind);
    const kind on_device = usm_kind == sycl::usm::alloc::device ? kind::device : kind::shared;
    const kind memory = usm_kind == sycl::usm::alloc::host ? kind::pinned : on_device;
    const auto* const q = static_cast<const sycl::queue*>(r.queue);
    const sycl::context context = q != nullptr ? q->get_context() : as<sycl::context>(r.context);
    const sycl::device device = [&] {
      if (q != nullptr) return q->get_device();
      return r.device != nullptr ? as<sycl::device>(r.device) : context.get_devices().front();
    }();
    const auto where_frees = [&](freeing how) {
      return arenas_.find_or_make(context, device, memory, how);
    };

    auto usual = where_frees(async_free_ ? freeing::async : freeing::like_driver);
    // Asking about pending frees needs the queues, which are locked while the runtime is calling.
    if (async_free_ || checking_ || !caching_ ||
        r.bytes > hosting::largest_freed_without_wait(usual->blocks) || is_called_by(runtime_) ||
        !hosting::is_all_in_order(usual->program_queues))
      return usual;
    const auto small = where_frees(freeing::like_runtime);
    return hosting::has_backlog(small->blocks) ? usual : small;
  }

  template <class Use>
  std::invoke_result_t<Use, const queue&> with_queue_for(arena& a, const void* named,
                                                         Use use) const {
    if (!recording_) return use(a.quiet);
    if (named != nullptr) note_as_latest(named);
    return use(a.stand_in_for(latest_queue));
  }

  const library runtime_ = find_runtime();
  const library cistern_ = library::find("libcistern_sycl.so");
  const pid_t process_ = getpid();
  const bool async_free_ = core::process_variable(async_free_variable) == "1";
  const bool checking_ = core::options::check.read();
  const bool caching_ = core::options::caching.read();
  const bool recording_ = !core::options::record.read().empty();

  arena_list arenas_;
  std::atomic<bool> has_native_handles_{false};
  std::once_flag explained_shortage_;
  std::atomic<std::uint64_t> calls_{0};
  std::atomic<std::uint64_t> passed_through_{0};

public:
  transfers fast{arenas_, transfers_mode()};
  std::atomic<std::uint64_t> transfers_made{0};
};

// Says once why calls could not be served.
void explain(const std::exception& failure) {
  static std::once_flag once;
  std::call_once(once, [&] {
    write_journal(remark, std::string{"some calls could not be served: "} + failure.what());
  });
}

template <class Call>
bool attempt(Call call) noexcept {
  try {
    return call(dispatcher::instance());
  } catch (const std::exception& failure) {
    explain(failure);
    return false;
  }
}

bool counted(dispatcher& d, bool taken) {
  d.transfers_made += taken ? 1 : 0;
  return taken;
}

[[gnu::constructor, maybe_unused]] void begin() { write_journal(started, ""); }

[[gnu::destructor, maybe_unused]] void end() {
  if (!attempt([](dispatcher& d) { return d.write_totals(), true; })) write_journal(ended, "");
}

}  // namespace

extern "C" CISTERN_API const router cistern_router{
    .allocate =
        [](const usm_request& r, void*& result) noexcept {
          return attempt([&](dispatcher& d) { return d.allocate(r, result); });
        },
    // A pooled block must never reach the runtime's free, even if Cistern's has failed.
    .deallocate =
        [](void* pointer, const void* q) noexcept {
          return attempt([&](dispatcher& d) { return d.deallocate(pointer, q); }) ||
                 attempt([&](dispatcher& d) { return d.holds(pointer); });
        },
    .is_freed =
        [](const void* pointer) noexcept {
          return attempt([&](dispatcher& d) { return d.is_freed(pointer); });
        },
    .note_queue =
        [](const void* q, bool from_native_handle) noexcept {
          note_as_latest(q);
          attempt([&](dispatcher&) {
            return hosting::note_queue(as<sycl::queue>(q), from_native_handle), true;
          });
        },
    .note_native_handle =
        []() noexcept { attempt([](dispatcher& d) { return d.note_native_handle(), true; }); },
    .takes_copy =
        [](const void* q, const copy_request& c) noexcept {
          return attempt(
              [&](dispatcher& d) { return counted(d, d.fast.takes(as<sycl::queue>(q), c)); });
        },
    .finish_copy =
        [](const void* q, const copy_request& c, void* event) {
          dispatcher::instance().fast.finish(as<sycl::queue>(q), c,
                                             *static_cast<sycl::event*>(event));
        },
    .fill =
        [](const void* q, void* group, const fill_request& f) noexcept {
          return attempt([&](dispatcher& d) {
            return counted(d,
                           d.fast.fill(as<sycl::queue>(q), *static_cast<sycl::handler*>(group), f));
          });
        }};

}  // namespace cistern::intercept
