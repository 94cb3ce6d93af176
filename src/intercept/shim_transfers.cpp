// Stands in for libsycl's copies and fills. A function that returns an event takes its address
// first. Arguments that Cistern does not look at are passed on as words.
#include <optional>

#include "intercept/shim.hpp"

namespace cistern::intercept {
namespace {

// Below these the runtime's own are as fast.
constexpr std::size_t least_copy = std::size_t{4} << 20U;
constexpr std::size_t least_fill = std::size_t{64} << 10U;

// Whether this runtime announces an accessor through a function that the shim stands in for.
bool accessors_are_seen() {
  static const bool seen = original_symbol(
                               "_ZN4sycl3_V16detail20associateWithHandlerERNS0_7handlerEPNS1_"
                               "16AccessorBaseHostENS0_6access6targetE") != nullptr;
  return seen;
}

// The command group that this thread is filling. A handler does not tell its queue.
struct submission {
  explicit submission(const void* q) : queue{q}, outer{std::exchange(current, this)} {}
  submission(const submission&) = delete;
  submission& operator=(const submission&) = delete;
  ~submission() { current = outer; }

  static inline thread_local submission* current = nullptr;
  const void* queue;
  submission* outer;
  // Later commands may then depend on this one in ways that Cistern cannot pass on.
  bool has_accessors = false;
  std::optional<copy_request> unfinished{};
};

bool takes(const nested& call, const void* queue, const copy_request& c) {
  return c.bytes >= least_copy && call.route() != nullptr && call.route()->takes_copy(queue, c);
}

copy_request last_byte_of(const copy_request& c) {
  return {static_cast<char*>(c.to) + c.bytes - 1, static_cast<const char*>(c.from) + c.bytes - 1,
          1};
}

using queue_memcpy = void*(void*, void*, void*, const void*, std::size_t, void*, void*);

void* copy_on_queue(queue_memcpy* pass, void* event, void* queue, const copy_request& c, void* a,
                    void* b) {
  const nested call;
  if (!takes(call, queue, c)) return pass(event, queue, c.to, c.from, c.bytes, a, b);
  const copy_request last = last_byte_of(c);
  pass(event, queue, last.to, last.from, last.bytes, a, b);
  call.route()->finish_copy(queue, c, event);
  return event;
}

using queue_submit = void*(void*, void*, void*, void*, void*, bool);

void* submit(queue_submit* pass, void* event, void* queue, void* a, void* b, void* c, bool d) {
  const submission group{queue};
  pass(event, queue, a, b, c, d);
  if (!group.unfinished) return event;
  const nested call;
  call.route()->finish_copy(queue, *group.unfinished, event);
  return event;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)
#define CISTERN_QUEUE_MEMCPY(symbol)                                                             \
  void* symbol(void* event, void* queue, void* to, const void* from, std::size_t bytes, void* a, \
               void* b) {                                                                        \
    static auto* const pass = original<queue_memcpy>(#symbol);                                   \
    return copy_on_queue(pass, event, queue, {to, from, bytes}, a, b);                           \
  }

#define CISTERN_QUEUE_SUBMIT(symbol)                                          \
  void* symbol(void* event, void* queue, void* a, void* b, void* c, bool d) { \
    static auto* const pass = original<queue_submit>(#symbol);                \
    return submit(pass, event, queue, a, b, c, d);                            \
  }

#define CISTERN_ACCESSOR(symbol)                                                   \
  void symbol(void* group, void* accessor, int target) {                           \
    static auto* const pass = original<void(void*, void*, int)>(#symbol);          \
    if (submission::current != nullptr) submission::current->has_accessors = true; \
    pass(group, accessor, target);                                                 \
  }

#pragma GCC visibility push(default)
extern "C" {
// clang-format off
CISTERN_QUEUE_MEMCPY(_ZN4sycl3_V15queue6memcpyEPvPKvmRKNS0_6detail13code_locationE)
CISTERN_QUEUE_MEMCPY(_ZN4sycl3_V15queue6memcpyEPvPKvmNS0_5eventERKNS0_6detail13code_locationE)
CISTERN_QUEUE_MEMCPY(_ZN4sycl3_V15queue6memcpyEPvPKvmRKSt6vectorINS0_5eventESaIS6_EERKNS0_6detail13code_locationE)
// libsycl.so.9's; then libsycl.so.8's, newest first.
CISTERN_QUEUE_SUBMIT(_ZNK4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_cgfo_tyERKNS2_3_V114SubmissionInfoERKNS2_13code_locationEb)
CISTERN_QUEUE_SUBMIT(_ZNK4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_cgfo_tyERKNS2_2v114SubmissionInfoERKNS2_13code_locationEb)
CISTERN_QUEUE_SUBMIT(_ZN4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_cgfo_tyERKNS2_2v114SubmissionInfoERKNS2_13code_locationEb)
CISTERN_QUEUE_SUBMIT(_ZN4sycl3_V15queue22submit_with_event_implERKNS0_6detail19type_erased_cgfo_tyERKNS2_14SubmissionInfoERKNS2_13code_locationEb)
CISTERN_QUEUE_SUBMIT(_ZN4sycl3_V15queue22submit_with_event_implESt8functionIFvRNS0_7handlerEEERKNS0_6detail14SubmissionInfoERKNS7_13code_locationEb)
CISTERN_ACCESSOR(_ZN4sycl3_V16detail20associateWithHandlerERNS0_7handlerEPNS1_16AccessorBaseHostENS0_6access6targetE)
CISTERN_ACCESSOR(_ZN4sycl3_V17handler20associateWithHandlerEPNS0_6detail16AccessorBaseHostENS0_6access6targetE)
// clang-format on

// handler::memcpy
void _ZN4sycl3_V17handler6memcpyEPvPKvm(void* group, void* to, const void* from,
                                        std::size_t bytes) {
  static auto* const pass = original<void(void*, void*, const void*, std::size_t)>(__func__);
  const nested call;
  copy_request c{to, from, bytes};
  submission* const s = submission::current;
  if (s != nullptr && accessors_are_seen() && !s->has_accessors && takes(call, s->queue, c))
    c = last_byte_of(s->unfinished.emplace(c));
  pass(group, c.to, c.from, c.bytes);
}

// handler::fill_impl
void _ZN4sycl3_V17handler9fill_implEPvPKvmm(void* group, void* to, const void* value,
                                            std::size_t value_size, std::size_t count) {
  static auto* const pass =
      original<void(void*, void*, const void*, std::size_t, std::size_t)>(__func__);
  const nested call;
  const submission* const s = submission::current;
  if (s == nullptr || value_size * count < least_fill || call.route() == nullptr ||
      !call.route()->fill(s->queue, group, {to, value, value_size, count})) {
    pass(group, to, value, value_size, count);
  }
}
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace cistern::intercept
