// What the bindings need of the interpreter: its lock, its stack, and its end.
#pragma once

#include <nanobind/nanobind.h>
#include <cistern/allocation_options.hpp>
#include <cistern/error.hpp>

#include <functional>

#include "devices/cuda/driver.hpp"

namespace cistern::python {

namespace nb = nanobind;

// Python holds addresses as integers.
// NOLINTNEXTLINE(performance-no-int-to-ptr)
inline void* pointer_at(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

// Releases the GIL. The interpreter's exit waits for these, and from then on other threads stop
// here: a daemon thread must be neither inside the SYCL runtime nor unwound through it.
class without_gil {
public:
  without_gil();
  without_gil(const without_gil&) = delete;
  without_gil& operator=(const without_gil&) = delete;
  ~without_gil();

private:
  // SYCL's CUDA adapter leaves current whichever context it needed. Whatever may reach it runs
  // without the GIL.
  on_cuda::context_scope context_;
  PyThreadState* state_;
};

using releases_gil = nb::call_guard<without_gil>;

// The innermost line of Python outside the libraries. Needs the GIL.
source_line call_site();

// The same from any thread, but only while somebody will read it.
source_line call_site_if_wanted();

// Keeps an object alive until the result is called, which any thread may do without the GIL.
std::function<void()> keep_alive(nb::object object);

// Gives up a reference, with or without the GIL, and even after the interpreter has ended.
void drop_from_any_thread(PyObject* object) noexcept;

// Gives up the references that other threads could not. Needs the GIL.
void drop_deferred();

// Runs a full collection if this thread may run Python, and says whether it found anything.
bool collect_garbage();

// Calls `attempt`, and again after a collection if memory is short. Python's collector counts
// objects and not bytes, so a few reference cycles can hold a whole device.
template <class Attempt>
auto collecting_garbage(const Attempt& attempt) {
  // Other threads may turn the room into new garbage first, and may never stop making some.
  constexpr int most_collections = 8;
  bool found_some = true;
  for (int collections = 0;; ++collections) {
    try {
      return attempt();
    } catch (const out_of_memory&) {
      if (!found_some || collections == most_collections) throw;
    }
    found_some = collect_garbage();
  }
}

void bind_interpreter(nb::module_& m);

}  // namespace cistern::python
