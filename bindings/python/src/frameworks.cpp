// What CuPy and Numba call to allocate, and how Python steers the frameworks' pools.
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>

#include "bindings.hpp"
#include "devices/cuda/device.hpp"
#include "engine/memory/graph_state.hpp"
#include "framework_pools.hpp"
#include "memory.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

// For a caller that names no stream: the block is idle, and its free waits as CUDA's does.
std::unique_ptr<memory> allocate_for_any_stream(int ordinal, std::size_t bytes) {
  const allocation_options options{.ready = readiness::idle, .place = call_site_if_wanted()};
  const without_gil waits;
  const queue q{lasting_stream(ordinal, nullptr).shared_from_this()};
  framework_pools::get().prepare(*q);
  auto block = std::make_unique<memory>(q, allocate_block(q, bytes, kind::device, options));
  block->on_any_stream = true;
  return block;
}

// CuPy's streams come and go, so each queue keeps its stream alive.
class cupy_allocator {
public:
  explicit cupy_allocator(const nb::module_& cuda)
      : current_device_{cuda.attr("runtime").attr("getDevice")},
        current_stream_{cuda.attr("get_current_stream")},
        external_stream_{nb::getattr(cuda, "ExternalStream", nb::tuple{})},
        unowned_memory_{cuda.attr("UnownedMemory")},
        memory_pointer_{cuda.attr("MemoryPointer")},
        out_of_memory_{cuda.attr("memory").attr("OutOfMemoryError")} {}

  nb::object allocate(std::size_t bytes) {
    const int ordinal = nb::cast<int>(current_device_());
    try {
      std::unique_ptr<memory> block = allocate_on(ordinal, current_stream_(), bytes);
      const auto address = reinterpret_cast<std::uintptr_t>(block->start);
      return memory_pointer_(unowned_memory_(address, bytes, std::move(block), ordinal), 0);
    } catch (const out_of_memory& shortage) {
      raise_as_cupy_does(cuda_device(ordinal).memory, bytes, shortage.what());
    }
  }

private:
  std::unique_ptr<memory> allocate_on(int ordinal, const nb::object& stream, std::size_t bytes) {
    // Below it are two names of the default stream.
    constexpr std::uintptr_t per_thread = on_cuda::per_thread_stream;
    const auto number = nb::cast<std::uintptr_t>(stream.attr("ptr"));
    const bool is_capturing = number >= per_thread && nb::cast<bool>(stream.attr("is_capturing")());
    if (number == per_thread || nb::isinstance(stream, external_stream_)) {
      if (!is_capturing) return allocate_for_any_stream(ordinal, bytes);
      throw unsupported{
          "while Cistern is CuPy's allocator, a graph can allocate only on a cupy.cuda.Stream of "
          "its own, and not on an external or a default one"};
    }

    const on_cuda::context_scope keeps_the_device;
    queue_state& state = number < per_thread ? lasting_stream(ordinal, nullptr)
                                             : engine::adopt_native(
                                                   cuda_device(ordinal), pointer_at(number),
                                                   [&] { return keep_alive(stream); });
    const queue q{state.shared_from_this()};
    if (is_capturing || !captures_.empty()) follow_captures(*q, is_capturing);
    const allocation_options options{.place = call_site_if_wanted()};
    const without_gil waits;
    framework_pools::get().prepare(*q);
    return std::make_unique<memory>(q, allocate_block(q, bytes, kind::device, options));
  }

  // Each capture gets a graph_state, through which its temporaries share blocks. Once that is gone,
  // the graph itself keeps them.
  void follow_captures(queue_state& q, bool is_capturing) {
    std::erase_if(captures_, [](const auto& entry) {
      const auto& [stream, c] = entry;
      return c.graph.expired() || stream->graph().lock() != c.graph.lock();
    });
    if (is_capturing && !captures_.contains(q.stream))
      captures_[q.stream] = {q.stream->graph(), engine::graph_state::create(q)};
  }

  [[noreturn]] void raise_as_cupy_does(engine::device_memory& pools, std::size_t bytes,
                                       const char* why) const {
    const std::size_t budget = pools.budget_bytes();
    const nb::object error = out_of_memory_(bytes, pools.stats(kind::device).reserved_bytes,
                                            budget != core::unlimited ? budget : 0);
    error.attr("add_note")(why);
    PyErr_SetObject(out_of_memory_.ptr(), error.ptr());
    throw nb::python_error{};
  }

  struct capture {
    std::weak_ptr<const void> graph;
    std::shared_ptr<engine::graph_state> memory;
  };

  nb::object current_device_;
  nb::object current_stream_;
  nb::object external_stream_;  // the class, whose objects do not keep their streams alive
  nb::object unowned_memory_;
  nb::object memory_pointer_;
  nb::object out_of_memory_;
  std::map<std::shared_ptr<core::stream>, capture> captures_;  // under the GIL
};

// Makes a sycl::queue a member of its context's group.
void join_group(std::uintptr_t sycl_queue) {
  queue_state& member = xpu_stream(pointer_at(sycl_queue));
  engine::queue_set::join(*member.home->group(), member);
}

}  // namespace

void bind_frameworks(nb::module_& m) {
  m.def("frameworks_want_virtual",
        [](bool wanted) { framework_pools::get().wants_virtual = wanted; });
  m.def(
      "settle_backing", [](const queue& q) { framework_pools::get().prepare(*q); }, releases_gil{});
  m.def("exchange_tag",
        [](const std::string& tag) { return std::exchange(framework_pools::tag, tag); });
  m.def("note_xpu_stream", join_group, releases_gil{});
  m.def("allocate_for_any_stream", allocate_for_any_stream);
  nb::class_<cupy_allocator>{m, "CupyAllocator"}
      .def(nb::init<const nb::module_&>())
      .def("__call__", &cupy_allocator::allocate);
  bind_shared_pages(m);
}

}  // namespace cistern::python
