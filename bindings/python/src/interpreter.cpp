#include "interpreter.hpp"

#include <nanobind/stl/string.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "base/options.hpp"

namespace cistern::python {
namespace {

std::atomic<unsigned> calls_running{0};
std::atomic<std::thread::id> exiting_thread;
std::atomic<bool> call_sites_wanted{false};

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

void stop_here_if_exiting() {
  if (!is_exiting() || exiting_thread.load() == std::this_thread::get_id()) return;
  --calls_running;
  for (;;) pause();
}

void wait_for_other_threads() {
  exiting_thread = std::this_thread::get_id();
  const nb::gil_scoped_release others_may_finish;
  while (calls_running != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

}  // namespace

without_gil::without_gil() : state_{(++calls_running, PyEval_SaveThread())} {
  stop_here_if_exiting();
}

without_gil::~without_gil() {
  stop_here_if_exiting();
  PyEval_RestoreThread(state_);
  --calls_running;
}

source_line call_site() {
  const auto as_frame = [](nb::handle h) { return reinterpret_cast<PyFrameObject*>(h.ptr()); };
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame; frame = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetBack(as_frame(frame))))) {
    PyCodeObject* const code = PyFrame_GetCode(as_frame(frame));
    const nb::object kept = nb::steal(reinterpret_cast<PyObject*>(code));
    const auto encoded = nb::steal<nb::bytes>(PyUnicode_EncodeFSDefault(code->co_filename));
    if (!encoded) throw nb::python_error{};
    const std::string_view file = encoded.c_str();
    if (std::ranges::any_of(files().library_folders, [&](auto& f) { return file.starts_with(f); }))
      continue;
    return {files().names.emplace(file).first->c_str(),
            static_cast<unsigned>(PyFrame_GetLineNumber(as_frame(frame)))};
  }
  return {};
}

source_line call_site_if_wanted() {
  if (!call_sites_wanted || is_exiting() || PyGILState_GetThisThreadState() == nullptr) return {};
  const nb::gil_scoped_acquire gil;
  return call_site();
}

std::function<void()> keep_alive(nb::object object) {
  return [kept = object.release().ptr()] {
    const auto drop = [](void* last) { return Py_DecRef(static_cast<PyObject*>(last)), 0; };
    if (!is_exiting()) Py_AddPendingCall(drop, kept);
  };
}

void bind_interpreter(nb::module_& m) {
  pthread_atfork(nullptr, nullptr, [] { calls_running = 0; });
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(wait_for_other_threads));
  call_sites_wanted = core::options::check.read() || !core::options::record.read().empty();
  m.def("want_call_sites", [](bool wanted) { return call_sites_wanted.exchange(wanted); });
  m.def("skip_frames_in", [](const nb::bytes& folder) {
    files().library_folders.push_back(folder.c_str() + std::string{"/"});
  });
}

}  // namespace cistern::python
