// Usage: process_life SCENARIO. Each needs a process of its own; process_test.sh judges the output.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "programs/expect.h"
#include "support/device.hpp"

namespace {

using namespace cistern;

buffer<int> constructed_before_main;

void static_objects() {
  constructed_before_main = {device{}, 1000, 1};
  static const queue q{device{}};
  static buffer<int, kind::pinned> in_flight{q, 1000};
  static const pool own{q};
  static const buffer<int> in_own_pool{{q, own}, 1000, 2};
  copy_async(q, constructed_before_main, in_flight);
}

// Constructed before any queue, so it is destroyed after Cistern's exit handlers have run.
struct last_words {
  std::function<void()> say = [] {};
  ~last_words() { say(); }
} at_the_very_end;

void exit_with_work_in_flight() {
  const queue q{device{}};
  const view<int, kind::pinned> values{allocate<int>(q, MiB, kind::pinned), MiB};
  for (int i = 1; i <= 100; ++i) fill(q, values, i);
  if (!is_adaptivecpp) return;  // DPC++ winds up its own work
  // CUDA's own exit handler has run by then, so no program can give a GPU more work.
  at_the_very_end.say = [q, values, takes_more = !on_gpu()] {
    std::printf("finished %d\n", values[0]);
    if (!takes_more) return;
    fill(q, values, 101);
    EXPECT(values[0] == 101);
  };
}

void use_after_fork() {
  const queue q{device{}};
  buffer<int> values{q, 1000, 1};
  q.wait();
  const pid_t child = fork();
  if (child == 0) {
    try {
      values.resize(2000);
    } catch (const unsupported& failure) {
      std::puts(failure.what());
      if (!is_adaptivecpp) return;
      values = {};  // LLVM 16's OpenMP runtime aborts in the exit() of any forked child
      std::fflush(stdout);
      std::_Exit(0);
    }
    std::_Exit(1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  EXPECT(status == 0 && values.get(999) == 1);
}

void two_libraries(const char* first, const char* second) {
  const auto load = [](const char* path, const char* name) {
    void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    EXPECT(library != nullptr);
    return reinterpret_cast<std::size_t (*)()>(dlsym(library, name));
  };
  const std::size_t reserved = load(first, "replace_default_pool")();
  EXPECT(reserved > 0 && load(second, "reserved_by_default_pool")() == reserved);
}

void leak_and_unload(const char* path) {
  void* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  EXPECT(library != nullptr);
  EXPECT(reinterpret_cast<std::size_t (*)()>(dlsym(library, "leak_a_block"))() == 77);
  EXPECT(dlclose(library) == 0);
}

void late_error() {
  const queue q{device{}};
  const buffer<int> holds_the_queue{q, 1};
  raise_async_error(q, "a late fault");
  q.sycl_queue().wait();
}

void late_error_on_an_adopted_queue() {
  sycl::queue theirs{device{}.sycl_device(),
                     [](const sycl::exception_list&) { std::puts("their handler ran"); }};
  deallocate(theirs, allocate<int>(theirs, 1));
  raise_async_error(queue{theirs}, "a late fault");
  theirs.wait();
}

void bugs_at_exit() {
  const queue q{device{}};
  int* const leaked = allocate<int>(q, 25, kind::device, {.label = "forgotten"});
  buffer<char> overrun{q, 10};
  q.sycl_queue().memset(overrun.data() + 10, 0, 1);
  EXPECT(leaked != nullptr);
}

void resize_under_a_budget() {
  const pool tight{device{}, kind::device, {.budget = "4MiB"}};
  tight.reserve(4 * MiB);
  buffer<char> values{{queue{device{}}, tight}, 3 * MiB};
  values.resize(4 * MiB);
}

void killed_while_recording() {
  const queue q{device{}};
  const buffer<int, kind::pinned> kept{q, 3, {.label = "=kept, \"too\""}};
  for (int i = 0; i < 5000; ++i) deallocate(q, allocate<int>(q, 100));
  std::raise(SIGKILL);
}

// Between the two lines, a trace of the runtime's calls must be empty.
void reuse_between_lines() {
  const queue q{device{}};
  const auto reuse = [&] { deallocate(q.sycl_queue(), allocate<int>(q.sycl_queue(), MiB)); };
  reuse();
  std::cerr << "reuse begins" << std::endl;  // NOLINT(performance-avoid-endl)
  for (int i = 0; i < 100; ++i) reuse();
  std::cerr << "reuse ends" << std::endl;  // NOLINT(performance-avoid-endl)
}

void describe_share() {
  const device d{"auto:rank"};
  std::printf("%s %zu %zu\n", d.info().resource.c_str(), d.budget_bytes(),
              get_transfer_options().threads);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> scenarios{
      {"static", static_objects},
      {"in-flight", exit_with_work_in_flight},
      {"fork", use_after_fork},
      {"libraries", [&] { two_libraries(argv[2], argv[3]); }},
      {"unload", [&] { leak_and_unload(argv[2]); }},
      {"late-error", late_error},
      {"adopted-error", late_error_on_an_adopted_queue},
      {"bugs", bugs_at_exit},
      {"resize", resize_under_a_budget},
      {"killed", killed_while_recording},
      {"reuse", reuse_between_lines},
      {"share", describe_share}};
  EXPECT(argc >= 2);
  try {
    scenarios.at(argv[1])();
  } catch (const error& failure) {
    std::puts(failure.what());
    return 1;
  }
}
