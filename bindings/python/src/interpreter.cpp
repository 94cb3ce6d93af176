#include "interpreter.hpp"

#include <nanobind/stl/string.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "engine/process.hpp"

namespace cistern::python {
namespace {

std::atomic<unsigned> calls_running{0};
thread_local unsigned calls_on_this_thread = 0;
std::atomic<std::thread::id> exiting_thread;

nb::handle gc_module;  // kept, since nothing can be imported during exit

// Under the GIL. Blocks point into it, at any point of exit.
struct known_files {
  std::vector<std::string> library_folders;
  std::set<std::string, std::less<>> names;
};
known_files& files() {
  static auto* const only = new known_files;
  return *only;
}

bool is_exiting() { return exiting_thread.load() != std::thread::id{}; }

bool another_thread_is_exiting() {
  return is_exiting() && exiting_thread.load() != std::this_thread::get_id();
}

// The interpreter's exit waits for every call that has begun.
void begin_call() {
  ++calls_on_this_thread;
  ++calls_running;
}

void end_call() {
  --calls_on_this_thread;
  --calls_running;
}

// A nested call goes on, since the exit is waiting for the one around it.
void stop_here_if_exiting() {
  if (!another_thread_is_exiting() || calls_on_this_thread > 1) return;
  end_call();
  for (;;) pause();
}

// Holds the GIL if this thread may run Python. One that Python does not know may not: the GIL's
// holder could be waiting for it. Python forgets even the main thread when it ends.
class with_gil_if_possible {
public:
  with_gil_if_possible() {
    begin_call();
    if (!another_thread_is_exiting() && PyGILState_GetThisThreadState() != nullptr)
      state_ = PyGILState_Ensure();
  }
  with_gil_if_possible(const with_gil_if_possible&) = delete;
  with_gil_if_possible& operator=(const with_gil_if_possible&) = delete;
  ~with_gil_if_possible() {
    if (state_) PyGILState_Release(*state_);
    end_call();
  }

  explicit operator bool() const { return state_.has_value(); }

private:
  std::optional<PyGILState_STATE> state_;
};

// References that wait for a thread with the GIL. Python's own list of pending calls is short, so
// one call serves them all.
struct deferred_references {
  std::mutex mutex;
  std::vector<PyObject*> objects;
  bool call_is_pending = false;
};
deferred_references& deferred() {
  static auto* const only = new deferred_references;
  return *only;
}

int serve_pending_call(void* /*unused*/) {
  {
    const std::lock_guard lock{deferred().mutex};
    deferred().call_is_pending = false;
  }
  drop_deferred();
  return 0;
}

void drop_later(PyObject* object) {
  begin_call();
  if (!is_exiting()) {
    const std::lock_guard lock{deferred().mutex};
    deferred().objects.push_back(object);
    if (!deferred().call_is_pending)
      deferred().call_is_pending = Py_AddPendingCall(serve_pending_call, nullptr) == 0;
  }
  end_call();
}

std::size_t full_collections() {
  constexpr int oldest_generation = 2;
  return nb::cast<std::size_t>(gc_module.attr("get_stats")()[oldest_generation]["collections"]);
}

void wait_for_other_threads() {
  exiting_thread = std::this_thread::get_id();
  drop_deferred();
  const nb::gil_scoped_release others_may_finish;
  while (calls_running != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

}  // namespace

without_gil::without_gil() : state_{(begin_call(), PyEval_SaveThread())} { stop_here_if_exiting(); }

without_gil::~without_gil() {
  stop_here_if_exiting();
  PyEval_RestoreThread(state_);
  end_call();
}

source_line call_site() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
    const nb::object name = frame.attr("f_code").attr("co_filename");
    const auto encoded = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(name.ptr()));
    if (!encoded) throw nb::python_error{};
    const std::string_view file = encoded.c_str();
    if (std::ranges::any_of(files().library_folders, [&](auto& f) { return file.starts_with(f); }))
      continue;
    return {files().names.emplace(file).first->c_str(),
            static_cast<unsigned>(
                PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr())))};
  }
  return {};
}

source_line call_site_if_wanted() {
  if (!engine::process::get().wants_call_sites()) return {};
  const with_gil_if_possible gil;
  return gil ? call_site() : source_line{};
}

std::function<void()> keep_alive(nb::object object) {
  // Never at once: the caller may hold a pool's lock, and the object may own a block.
  return [kept = object.release().ptr()] { drop_later(kept); };
}

void drop_from_any_thread(PyObject* object) noexcept {
  const with_gil_if_possible gil;
  if (!gil) return drop_later(object);
  const nb::error_scope keeps_an_exception_in_flight;
  Py_DecRef(object);
}

void drop_deferred() {
  std::unique_lock lock{deferred().mutex};
  const std::vector<PyObject*> objects = std::exchange(deferred().objects, {});
  lock.unlock();
  for (PyObject* const object : objects) Py_DecRef(object);
}

bool collect_garbage() {
  const with_gil_if_possible gil;
  if (!gil) return false;
  const nb::error_scope keeps_an_exception_in_flight;
  drop_deferred();

  // A request does nothing while a collection is under way. Another thread's will end, but not the
  // one whose finalizer is allocating here.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  const std::size_t before = full_collections();
  for (;;) {
    const auto found = nb::cast<std::size_t>(gc_module.attr("collect")());
    if (full_collections() != before || std::chrono::steady_clock::now() > deadline)
      return found != 0;
    const without_gil lets_it_finish;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
}

void bind_interpreter(nb::module_& m) {
  gc_module = nb::module_::import_("gc").release();
  pthread_atfork([] { deferred().mutex.lock(); }, [] { deferred().mutex.unlock(); },
                 [] {
                   deferred().mutex.unlock();
                   calls_running = calls_on_this_thread;
                 });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(wait_for_other_threads));
  m.def("skip_frames_in", [](const nb::bytes& folder) {
    files().library_folders.push_back(folder.c_str() + std::string{"/"});
  });
}

}  // namespace cistern::python
