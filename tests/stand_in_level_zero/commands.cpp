// Command lists, queues, events and fences. It keeps no times for profiling.
#include <bit>
#include <cstring>

#include "stand_in_level_zero/model.hpp"

namespace stand_in {
namespace {

using command_ptr = simulated::scheduler::command_ptr;

// How long a command stays unfinished to those who only ask.
constexpr std::chrono::milliseconds lag{2};

struct work {
  command_ptr command;
  clock::time_point due{};
};

// Runs operations in any order that their events and barriers allow.
struct engine {
  void submit(const operation& what);
  [[nodiscard]] work all_so_far() const;

  std::vector<work> unfinished;
  work last_barrier;
};

}  // namespace
}  // namespace stand_in

// NOLINTBEGIN(bugprone-reserved-identifier): the specification's names

struct _ze_event_pool_handle_t {
  bool is_counter_based;
};

// Until something is submitted that signals it, it is a gate. A counter-based one is never reset,
// and stands for the latest command that it was given to.
struct _ze_event_handle_t {
  void reset() { *this = {is_counter_based}; }
  void signal_after(const stand_in::work& last) {
    if (is_counter_based) {
      signal = last;
    } else if (!std::exchange(has_signaller, true)) {
      stand_in::driver().commands.open(*signal.command, last.command);
      signal.due = last.due;
    }
  }

  bool is_counter_based = false;
  bool has_signaller = false;
  stand_in::work signal{is_counter_based ? nullptr : stand_in::driver().commands.gate()};
};

struct _ze_fence_handle_t : _ze_event_handle_t {};
struct _ze_command_queue_handle_t : stand_in::engine {};

struct _ze_command_list_handle_t {
  bool is_in_order;
  std::optional<stand_in::engine> immediate{};
  std::vector<stand_in::operation> recorded{};
  bool is_closed = false;
};

// NOLINTEND(bugprone-reserved-identifier)

namespace stand_in {
namespace {

const operation barrier{.follows_all_earlier = true, .precedes_all_later = true};

work submit_after(const std::vector<work>& earlier, const operation& what = {}) {
  std::vector<command_ptr> commands;
  clock::time_point due = what.body ? clock::now() + lag : clock::time_point{};
  for (const work& w : earlier) {
    if (!w.command || w.command->has_run()) continue;
    commands.push_back(w.command);
    due = std::max(due, w.due);
  }
  return {driver().commands.submit(what.body, commands), due + what.time};
}

work engine::all_so_far() const { return submit_after(unfinished); }

void engine::submit(const operation& what) {
  std::vector<work> earlier{last_barrier};
  if (what.follows_all_earlier) earlier = std::exchange(unfinished, {});
  for (const auto* event : what.waits_for) earlier.push_back(event->signal);
  const work done = unfinished.emplace_back(submit_after(earlier, what));
  if (what.precedes_all_later) last_barrier = done;
  if (what.resets != nullptr) what.resets->reset();
  if (what.signals != nullptr) what.signals->signal_after(done);
}

void execute(engine& on, std::span<const ze_command_list_handle_t> lists) {
  for (const auto* list : lists) {
    require(list->is_closed);
    on.submit(barrier);
    for (const operation& what : list->recorded) on.submit(what);
  }
}

void require_finished(const work& w, bool only_asks) {
  if (!w.command || w.command->has_run()) return;
  require((!only_asks || clock::now() >= w.due) && w.command->try_to_finish(), ZE_RESULT_NOT_READY);
}

// `WorkOf` gives what to wait for. Another thread may have to submit a part of that first.
template <class Handle, class WorkOf>
void define_wait(ze_result_t (*&entry)(Handle, std::uint64_t), WorkOf /*work_of*/) {
  entry = [](Handle handle, std::uint64_t timeout) {
    for (;; std::this_thread::sleep_for(lag)) {
      const ze_result_t status = call([&] { require_finished(WorkOf{}(handle), timeout == 0); });
      if (status != ZE_RESULT_NOT_READY || timeout != UINT64_MAX) return status;
    }
  };
}

void fill(std::byte* to, std::size_t bytes, std::vector<std::byte> pattern) {
  while (pattern.size() < std::min(bytes, 64 * core::KiB)) {
    pattern.resize(2 * pattern.size());
    std::copy_n(pattern.begin(), pattern.size() / 2, pattern.begin() + std::ssize(pattern) / 2);
  }
  for (std::size_t done = 0; done < bytes; done += pattern.size())
    move({to + done, pattern.data(), std::min(pattern.size(), bytes - done)});
}

void define_operations(ze_command_list_dditable_t* table) {
  define(table->pfnAppendBarrier,
         [](auto list, auto... events) { append(list, barrier, events...); });
  define(table->pfnAppendSignalEvent, [](auto list, auto event) {
    append(list, {.follows_all_earlier = true}, event, 0, nullptr);
  });
  define(table->pfnAppendWaitOnEvents, [](auto list, auto count, auto* events) {
    append(list, {.precedes_all_later = true}, nullptr, count, events);
  });
  define(table->pfnAppendEventReset, [](auto list, auto event) {
    require(!event->is_counter_based, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    append(list, {.resets = event}, nullptr, 0, nullptr);
  });
  // Even a pageable end is touched only when the copy runs.
  define(table->pfnAppendMemoryCopy,
         [](auto list, void* to, const void* from, std::size_t bytes, auto... events) {
           const core::byte_copy what{static_cast<std::byte*>(to),
                                      static_cast<const std::byte*>(from), bytes};
           append(list, {[what] { move(what); }}, events...);
         });
  define(table->pfnAppendMemoryFill, [](auto list, void* to, const void* value, std::size_t width,
                                        std::size_t bytes, auto... events) {
    require(std::has_single_bit(width), ZE_RESULT_ERROR_INVALID_SIZE);
    const auto* const first = static_cast<const std::byte*>(value);
    const std::vector pattern(first, first + width);
    append(list, {[=] { fill(static_cast<std::byte*>(to), bytes, pattern); }}, events...);
  });
  define(table->pfnAppendMemoryPrefetch, do_nothing);
  define(table->pfnAppendMemAdvise, do_nothing);
  define(table->pfnAppendLaunchKernel,
         [](auto list, auto kernel, auto, auto... events) { launch(list, kernel, events...); });
}

constexpr auto destroy = [](auto* object) { delete object; };
constexpr auto signal_of = [](const _ze_event_handle_t* event) { return event->signal; };
constexpr auto query = [](const _ze_event_handle_t* event) {
  require_finished(event->signal, true);
};

}  // namespace

void append(ze_command_list_handle_t list, operation what, ze_event_handle_t signal,
            std::uint32_t wait_count, const ze_event_handle_t* waits) {
  require(!list->is_closed &&
          (signal == nullptr || !signal->is_counter_based || list->is_in_order));
  what.signals = signal;
  what.waits_for.assign(waits, waits + wait_count);
  if (list->is_in_order) what.follows_all_earlier = what.precedes_all_later = true;
  list->immediate ? list->immediate->submit(what) : list->recorded.push_back(std::move(what));
}

}  // namespace stand_in

using namespace stand_in;

STAND_IN_TABLE(zeGetCommandListProcAddrTable, ze_command_list_dditable_t) {
  define(table->pfnCreate, [](auto, auto, auto* options, auto* made) {
    *made = new _ze_command_list_handle_t{(options->flags & newer::in_order_list) != 0};
  });
  define(table->pfnCreateImmediate, [](auto, auto, auto* options, auto* made) {
    *made = new _ze_command_list_handle_t{(options->flags & newer::in_order_queue) != 0, engine{}};
  });
  define(table->pfnDestroy, destroy);
  define(table->pfnClose, [](auto list) { list->is_closed = !list->immediate; });
  define(table->pfnReset, [](auto list) {
    list->recorded.clear();
    list->is_closed = false;
  });
  define(newer::command_list_is_immediate::in(table),
         [](auto list, ze_bool_t* answer) { *answer = list->immediate ? 1 : 0; });
  define_wait(newer::command_list_host_synchronize::in(table),
              [](auto list) { return list->immediate.value().all_so_far(); });
  define_operations(table);
}

STAND_IN_TABLE(zeGetCommandListExpProcAddrTable, void) {
  define(newer::immediate_append_command_lists::in(table),
         [](auto list, auto count, auto* lists, auto signal, auto wait_count, auto* waits) {
           append(list, barrier, nullptr, wait_count, waits);
           execute(list->immediate.value(), {lists, count});
           append(list, barrier, signal, 0, nullptr);
         });
}

STAND_IN_TABLE(zeGetCommandQueueProcAddrTable, ze_command_queue_dditable_t) {
  define(table->pfnCreate,
         [](auto, auto, auto, auto* made) { *made = new _ze_command_queue_handle_t{}; });
  define(table->pfnDestroy, destroy);
  define(table->pfnExecuteCommandLists, [](auto queue, auto count, auto* lists, auto fence) {
    execute(*queue, {lists, count});
    if (fence != nullptr) fence->signal_after(queue->all_so_far());
  });
  define_wait(table->pfnSynchronize, [](auto queue) { return queue->all_so_far(); });
}

STAND_IN_TABLE(zeGetFenceProcAddrTable, ze_fence_dditable_t) {
  define(table->pfnCreate, [](auto, auto, auto* made) { *made = new _ze_fence_handle_t{}; });
  define(table->pfnDestroy, destroy);
  define(table->pfnReset, [](auto fence) { fence->reset(); });
  define(table->pfnQueryStatus, query);
  define_wait(table->pfnHostSynchronize, signal_of);
}

STAND_IN_TABLE(zeGetEventPoolProcAddrTable, ze_event_pool_dditable_t) {
  define(table->pfnCreate, [](auto, auto* options, auto, auto, auto* made) {
    *made = new _ze_event_pool_handle_t{find_extension(options->pNext, newer::counter_based_pool) !=
                                        nullptr};
  });
  define(table->pfnDestroy, destroy);
}

STAND_IN_TABLE(zeGetEventProcAddrTable, ze_event_dditable_t) {
  define(table->pfnCreate, [](auto pool, auto, auto* made) {
    *made = new _ze_event_handle_t{pool->is_counter_based};
  });
  define(table->pfnDestroy, destroy);
  define(table->pfnHostSignal, [](auto event) {
    require(!event->is_counter_based, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    event->signal_after({});
  });
  define(table->pfnHostReset, [](auto event) {
    require(!event->is_counter_based, ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
    event->reset();
  });
  define(table->pfnQueryStatus, query);
  define_wait(table->pfnHostSynchronize, signal_of);
}
