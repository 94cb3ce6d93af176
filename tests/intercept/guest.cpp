// Usage: guest SCENARIO. Plain SYCL that knows nothing of Cistern, for `cistern run` to host.
#include <dlfcn.h>
#include <sycl/sycl.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <numeric>
#include <thread>

#include "programs/expect.h"

namespace {

using sycl::usm::alloc;

// Takes a noticeable time, then writes.
sycl::event write_late(sycl::queue& q, int* to, int value) {
  const int rounds = q.get_device().is_gpu() ? 500'000 : 50'000'000;
  return q.single_task([=] {
    // The counter is in memory, because a GPU's compiler may drop a loop over a private one.
    volatile int& left = *to;
    for (left = -rounds; left < 0;) left = left + 1;
    left = value;
  });
}

int read(sycl::queue& q, const int* from) {
  int value = 0;
  q.memcpy(&value, from, sizeof value).wait();
  return value;
}

// 32 allocations and 32 frees.
void every_form(sycl::queue& q) {
  const sycl::device d = q.get_device();
  const sycl::context c = q.get_context();
  const auto check = [&](void* p, alloc kind, std::size_t alignment) {
    EXPECT(p != nullptr && reinterpret_cast<std::uintptr_t>(p) % alignment == 0);
    EXPECT(sycl::get_pointer_type(static_cast<char*>(p) + 99, c) == kind &&
           sycl::get_pointer_device(p, c) == d);
    q.memset(p, 1, 100).wait();
    alignment == 1 ? sycl::free(p, q) : sycl::free(p, c);
  };
  const auto all = [&](const auto&... properties) {
    for (void* p :
         {sycl::malloc_device(100, q, properties...), sycl::malloc_device(100, d, c, properties...),
          sycl::malloc(100, q, alloc::device, properties...)})
      check(p, alloc::device, 1);
    for (void* p :
         {sycl::malloc_shared(100, q, properties...), sycl::malloc_shared(100, d, c, properties...),
          sycl::malloc(100, d, c, alloc::shared, properties...)})
      check(p, alloc::shared, 1);
    for (void* p :
         {sycl::malloc_host(100, q, properties...), sycl::malloc_host(100, c, properties...)})
      check(p, alloc::host, 1);
    for (void* p : {sycl::aligned_alloc_device(128, 100, q, properties...),
                    sycl::aligned_alloc_device(128, 100, d, c, properties...),
                    sycl::aligned_alloc(128, 100, q, alloc::device, properties...)})
      check(p, alloc::device, 128);
    for (void* p : {sycl::aligned_alloc_shared(128, 100, q, properties...),
                    sycl::aligned_alloc_shared(128, 100, d, c, properties...),
                    sycl::aligned_alloc(128, 100, d, c, alloc::shared, properties...)})
      check(p, alloc::shared, 128);
    for (void* p : {sycl::aligned_alloc_host(128, 100, q, properties...),
                    sycl::aligned_alloc_host(128, 100, c, properties...)})
      check(p, alloc::host, 128);
  };
  all();
  all(sycl::property_list{});
}

void odd_requests(sycl::queue& q) {
  EXPECT(sycl::malloc_device(0, q) == nullptr &&
         sycl::malloc_device(std::size_t{1} << 46U, q) == nullptr);
  EXPECT(sycl::aligned_alloc_device(3, 8, q) == nullptr);
  sycl::free(nullptr, q);
  void* const freed = sycl::malloc_device(8, q);
  sycl::free(freed, q);
  EXPECT(sycl::get_pointer_type(freed, q.get_context()) == alloc::unknown);
}

void reuse_after_free(sycl::queue& q, bool reads_on_host, bool drops_the_queue) {
  int* const result = sycl::malloc_host<int>(1, q);
  int* const old = sycl::malloc_device<int>(1, q);
  *result = 0;
  sycl::queue other{q.get_context(), q.get_device(), sycl::property::queue::in_order{}};
  write_late(other, old, 1);
  sycl::event late = other.single_task([=] { *result = *old; });
  if (drops_the_queue) other = q;
  sycl::free(old, q);
  EXPECT(!reads_on_host || *result == 1);
  int* const fresh = sycl::malloc_device<int>(1, q);
  q.memset(fresh, 0, sizeof(int)).wait();
  late.wait();
  EXPECT(*result == 1 && read(q, fresh) == 0);
  sycl::free(fresh, q);
  sycl::free(result, q);
}

void free_inside_the_runtime(sycl::queue& q) {
  int* const sum = sycl::malloc_shared<int>(1, q);
  for (int round = 0; round < 3; ++round) {
    int* const scratch = sycl::malloc_device<int>(1, q);
    *sum = 0;
    q.parallel_for(sycl::range<1>{1000}, sycl::reduction(sum, sycl::plus<>{}),
                   [](sycl::id<1>, auto& s) { s += 1; });
    q.submit([&](sycl::handler& group) {
      group.host_task([scratch, c = q.get_context()] { sycl::free(scratch, c); });
    });
    q.wait();
    EXPECT(*sum == 1000);
  }
  sycl::free(sum, q);
}

void drop_a_queue_with_an_error(sycl::queue& q) {
  sycl::queue failing{q.get_device(), [](const sycl::exception_list&) {
                        std::puts("handled");
                        throw std::exception{};
                      }};
  failing.submit([](sycl::handler& group) { group.host_task([] { throw std::exception{}; }); });
  failing.wait();
}

// A handler lives as long as its queue.
void drop_a_native_queue(sycl::queue& q) {
  constexpr auto opencl = sycl::backend::opencl;
  if (q.get_backend() != opencl) return;
  const auto token = std::make_shared<int>();
  {
    sycl::queue native = sycl::make_queue<opencl>(sycl::get_native<opencl>(q), q.get_context(),
                                                  [token](const sycl::exception_list&) {});
    int* const result = sycl::malloc_host<int>(1, q);
    *result = 0;
    int* const used = sycl::malloc_device<int>(1, q);
    write_late(native, used, 1);
    native.single_task([=] { *result = *used; });
    sycl::free(used, q);
    EXPECT(*result == 1);
    sycl::free(result, q);
  }
  EXPECT(token.use_count() == 1);
}

// The runtime knows nothing of this copy, which starts a moment after the free is called.
void free_under_native_work(sycl::queue& q) {
  constexpr auto opencl = sycl::backend::opencl;
  if (q.get_backend() != opencl) return;
  void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
#define OPENCL(name) reinterpret_cast<decltype(&(name))>(dlsym(loader, #name))
  auto* const copy = reinterpret_cast<decltype(&clEnqueueMemcpyINTEL)>(
      OPENCL(clGetExtensionFunctionAddressForPlatform)(
          sycl::get_native<opencl>(q.get_device().get_platform()), "clEnqueueMemcpyINTEL"));
  cl_event gate = OPENCL(clCreateUserEvent)(sycl::get_native<opencl>(q.get_context()), nullptr);
  cl_command_queue own = OPENCL(clCreateCommandQueueWithProperties)(
      sycl::get_native<opencl>(q.get_context()), sycl::get_native<opencl>(q.get_device()), nullptr,
      nullptr);
  int* const result = sycl::malloc_host<int>(1, q);
  int* const used = sycl::malloc_device<int>(1, q);
  *result = 0;
  q.fill(used, 7, 1).wait();
  EXPECT(copy(own, CL_FALSE, result, used, sizeof(int), 1, &gate, nullptr) == CL_SUCCESS);
  OPENCL(clFlush)(own);
  const std::jthread opener{[&] {
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
    OPENCL(clSetUserEventStatus)(gate, CL_COMPLETE);
  }};
#undef OPENCL
  sycl::free(used, q);
  EXPECT(*result == 7);
  sycl::free(result, q);
}

// A free must follow the queue that this thread is busy submitting to.
void free_on_other_threads(sycl::queue& q) {
  int* const count = sycl::malloc_device<int>(1, q);
  q.memset(count, 0, sizeof(int));
  std::atomic<int> freeing{2};
  const auto allocate_and_free = [&] {
    const int rounds = q.get_device().is_gpu() ? 1000 : 50'000;
    for (int i = 0; i < rounds; ++i) sycl::free(sycl::malloc_device(1, q), q);
    --freeing;
  };
  const std::array threads{std::jthread{allocate_and_free}, std::jthread{allocate_and_free}};
  int submitted = 0;
  for (; freeing != 0; q.wait()) {
    for (int i = 0; i < 16; ++i, ++submitted) q.single_task([=] { ++*count; });
  }
  EXPECT(read(q, count) == submitted);
  sycl::free(count, q);
}

void free_while_a_host_task_waits(sycl::queue& q) {
  std::mutex mutex;
  void* const unrelated = sycl::malloc_device(64, q);
  std::unique_lock lock{mutex};
  q.submit(
      [&](sycl::handler& group) { group.host_task([&] { const std::lock_guard wanted{mutex}; }); });
  sycl::free(unrelated, q);
  sycl::free(sycl::malloc_device(64, q), q);
  lock.unlock();
  q.wait();
}

// The copy too is held back, and so cannot be made before its call returns.
void free_while_an_accessor_holds_a_kernel(sycl::queue& q) {
  sycl::buffer<int> counter{sycl::range<1>{1}};
  void* const unrelated = sycl::malloc_device(64, q);
  std::vector<int> values(2 << 20, 1);
  int* const target = sycl::malloc_device<int>(values.size(), q);
  {
    const sycl::host_accessor held{counter};
    q.submit([&](sycl::handler& group) {
      const sycl::accessor c{counter, group};
      group.single_task([=] { c[0] = target[0] = 7; });
    });
    sycl::free(unrelated, q);
    q.copy(values.data(), target, values.size());
  }
  EXPECT(read(q, target) == 1 && read(q, target + values.size() - 1) == 1);
  sycl::free(target, q);
}

void many_contexts(sycl::queue& q) {
  for (int i = 0; i < 21; ++i) {
    sycl::queue own{sycl::context{q.get_device()}, q.get_device(),
                    sycl::property::queue::in_order{}};
    void* const block = sycl::malloc_device(64 << 20, own);
    own.memset(block, 1, 64 << 20).wait();
    sycl::free(block, own);
  }
}

// Six that Cistern takes, and two on a profiling queue that it must not.
void copies_and_fills(sycl::queue& q) {
  constexpr std::size_t count = (1 << 20) + 3;
  sycl::queue unordered{q.get_context(), q.get_device()};
  sycl::queue timed{q.get_context(), q.get_device(), sycl::property::queue::enable_profiling{}};
  double* const values = sycl::malloc_device<double>(count, q);
  std::vector<double> sent(count);
  std::vector<double> back(count);
  std::iota(sent.begin(), sent.end(), 0.0);

  write_late(q, reinterpret_cast<int*>(values), 1);
  q.copy(sent.data(), values, count);
  q.submit([&](sycl::handler& group) { group.memcpy(back.data(), values, 8 * count); }).wait();
  EXPECT(back == sent);

  const sycl::event filled =
      unordered.fill(values, 2.5, count, write_late(unordered, reinterpret_cast<int*>(values), 1));
  unordered.memcpy(back.data(), values, 8 * count, filled).wait();
  EXPECT(std::ranges::count(back, 2.5) == count);
  const sycl::event uploaded = unordered.memcpy(values, sent.data(), 8 * count);
  unordered.memcpy(back.data(), values, 8 * count, std::vector{uploaded}).wait();
  EXPECT(back == sent);

  timed.fill(values, 1.5, count).wait();
  timed.memcpy(back.data(), values, 8 * count).wait();
  EXPECT(std::ranges::count(back, 1.5) == count);
  sycl::free(values, q);
  std::this_thread::sleep_for(
      std::chrono::milliseconds{100});  // see "An out-of-order queue" in docs/runtimes.md
}

void three_bugs(sycl::queue& q) {
  char* const overrun = sycl::malloc_device<char>(11, q);
  char* const stale = sycl::malloc_device<char>(22, q);
  EXPECT(sycl::malloc_device<char>(33, q) != nullptr);
  q.single_task([=] { overrun[11] = 0; });
  sycl::free(overrun, q);
  sycl::free(stale, q);
  q.single_task([=] { stale[0] = 0; }).wait();
}

void free_twice(sycl::queue& q) {
  void* const block = sycl::malloc_device(8, q);
  for (int i = 0; i < 2; ++i) sycl::free(block, q);
}

// ---- These launch no kernel, so that the stand-in for Level Zero can run them.

// 200 steps with a temporary, and no wait between them.
void step_with_temporaries(sycl::queue& q, std::size_t bytes) {
  constexpr int steps = 200;
  auto* const seen = sycl::malloc_host<std::uint8_t>(steps, q);
  for (int step = 0; step < steps; ++step) {
    void* const temporary = sycl::malloc_device(bytes, q);
    q.memcpy(seen + step, temporary, 1, q.memset(temporary, step, 1));
    sycl::free(temporary, q);
  }
  q.wait();
  for (int step = 0; step < steps; ++step) EXPECT(seen[step] == step);
  sycl::free(seen, q);
}

void step_on_each_tile(sycl::queue& q) {
  using namespace sycl::info;
  for (const sycl::device& tile :
       q.get_device().create_sub_devices<partition_property::partition_by_affinity_domain>(
           partition_affinity_domain::next_partitionable)) {
    sycl::queue own{tile, sycl::property::queue::in_order{}};
    step_with_temporaries(own, 32 << 20);
  }
}

void free_under_a_copy(sycl::queue& q, std::size_t bytes, bool reads_on_host) {
  sycl::queue other{q.get_context(), q.get_device(), sycl::property::queue::in_order{}};
  int* const result = sycl::malloc_host<int>(1, q);
  void* const old = sycl::malloc_device(bytes, q);
  *result = 0;
  q.memset(old, 1, sizeof(int)).wait();
  other.memcpy(result, old, sizeof(int));
  sycl::free(old, q);
  EXPECT(!reads_on_host || *result == 0x01010101);
  void* const fresh = sycl::malloc_device(bytes, q);
  q.memset(fresh, 2, sizeof(int)).wait();
  other.wait();
  EXPECT(*result == 0x01010101);
  sycl::free(fresh, q);
  sycl::free(result, q);
}

// None of these blocks can be known to be idle until the host task has run.
void free_much_while_a_host_task_waits(sycl::queue& q) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  q.submit(
      [&](sycl::handler& group) { group.host_task([&] { const std::lock_guard wanted{mutex}; }); });
  for (int i = 0; i < 200; ++i) sycl::free(sycl::malloc_device(4 << 20, q), q);
  sycl::free(sycl::malloc_device(32 << 20, q), q);
  lock.unlock();
  q.wait();
}

// A barrier between the host task and the fill would make each wait for the other.
void free_between_independent_commands(sycl::queue& q) {
  sycl::queue unordered{q.get_context(), q.get_device()};
  void* const target = sycl::malloc_device(1, q);
  std::mutex mutex;
  std::unique_lock lock{mutex};
  unordered.submit(
      [&](sycl::handler& group) { group.host_task([&] { const std::lock_guard wanted{mutex}; }); });
  for (int i = 0; i < 200; ++i) sycl::free(sycl::malloc_device(4 << 20, q), q);
  sycl::free(sycl::malloc_device(32 << 20, q), q);
  unordered.submit([&](sycl::handler& group) { group.memset(target, 0, 1); }).wait();
  lock.unlock();
  unordered.wait();
  sycl::free(target, q);
}

void exceed_the_limit_on_one_allocation(sycl::queue& q) {
  const std::size_t limit = q.get_device().get_info<sycl::info::device::max_mem_alloc_size>();
  for (void* block : {sycl::malloc_device(limit, q), sycl::malloc_shared(limit + 1, q)}) {
    EXPECT(block != nullptr);
    sycl::free(block, q);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void(sycl::queue&)>> scenarios{
      {"forms", every_form},
      {"odd", odd_requests},
      {"inside", free_inside_the_runtime},
      {"threads", free_on_other_threads},
      {"bugs", three_bugs},
      {"twice", free_twice},
      {"mutex", free_while_a_host_task_waits},
      {"accessor", free_while_an_accessor_holds_a_kernel},
      {"contexts", many_contexts},
      {"transfers", copies_and_fills},
      {"abort",
       [](sycl::queue& q) { sycl::malloc_device(8, q) != nullptr ? std::abort() : void(); }},
      {"nothing", [](sycl::queue&) {}},
      {"error", drop_a_queue_with_an_error},
      {"native", drop_a_native_queue},
      {"native-work", free_under_native_work},
      {"refused",
       [](sycl::queue& q) {
         for (int i = 0; i < 3; ++i) EXPECT(sycl::malloc_device(1 << 20, q) == nullptr);
       }},
      {"small-steps", [](sycl::queue& q) { step_with_temporaries(q, 64 << 10); }},
      {"large-steps", [](sycl::queue& q) { step_with_temporaries(q, 32 << 20); }},
      {"unordered-steps",
       [](sycl::queue& q) {
         sycl::queue unordered{q.get_context(), q.get_device()};
         step_with_temporaries(unordered, 32 << 20);
       }},
      {"small-copy", [](sycl::queue& q) { free_under_a_copy(q, 64 << 10, false); }},
      {"large-copy", [](sycl::queue& q) { free_under_a_copy(q, 32 << 20, true); }},
      {"backlog", free_much_while_a_host_task_waits},
      {"independent", free_between_independent_commands},
      {"tiles", step_on_each_tile},
      {"limit", exceed_the_limit_on_one_allocation},
      {"waits", [](sycl::queue& q) { reuse_after_free(q, true, false); }},
      {"dropped", [](sycl::queue& q) { reuse_after_free(q, true, true); }},
      {"reuse", [](sycl::queue& q) { reuse_after_free(q, false, false); }}};
  EXPECT(argc == 2);
  sycl::queue q{sycl::property::queue::in_order{}};
  scenarios.at(argv[1])(q);
}
