// What PyTorch, CuPy and Numba call to allocate.
#include <cxxabi.h>
#include <dlfcn.h>
#include <nanobind/stl/unique_ptr.h>

#include <mutex>
#include <set>

#include "bindings.hpp"
#include "devices/cuda/device.hpp"
#include "memory.hpp"
#include "streams.hpp"

namespace cistern::python {
namespace {

// The default pools of the devices that the frameworks have used.
class framework_pools {
public:
  static framework_pools& get() {
    static auto* const only = new framework_pools;
    return *only;
  }

  void* allocate(queue_state& q, std::size_t bytes, const allocation_options& options) {
    prepare(q);
    return collecting_garbage([&, kept = q.shared_from_this()] {
      return engine::allocate(engine::pool_of(q, kind::device), q, bytes, options);
    });
  }

  // Gives a device's pool the backing that the frameworks want, the first time only.
  void prepare(const queue_state& q) {
    device_state* const on = &q.home->device;
    thread_local const device_state* prepared = nullptr;
    if (prepared == on) return;
    const std::lock_guard lock{mutex_};
    if (!devices_.contains(on) && wants_virtual && on->info.virtual_memory &&
        !q.home->default_pool(kind::device).is_virtual()) {
      q.home->replace_default_pool(
          engine::resource::create(*q.home, kind::device, {.backing = backing::virtual_memory}));
    }
    devices_.insert(on);
    prepared = on;
  }

  void trim() {
    const std::lock_guard lock{mutex_};
    for (device_state* on : devices_) on->memory.trim(kind::device, 0);
  }

  std::atomic<bool> wants_virtual{false};

private:
  std::mutex mutex_;
  std::set<device_state*> devices_;
};

// PyTorch's own CUDA streams last for good. An external one may be destroyed while the pool would
// still need it, so it gets no queue: a block that it uses is freed after a wait for the device.
class external_streams {
public:
  static external_streams& get() {
    static auto* const only = new external_streams;
    return *only;
  }

  void add(void* stream) {
    const std::lock_guard lock{mutex_};
    streams_.insert(stream);
    any_ = true;
  }

  [[nodiscard]] bool contains(void* stream) {
    if (!any_) return false;
    const std::lock_guard lock{mutex_};
    return streams_.contains(stream);
  }

  void mark_used(void* block) {
    const std::lock_guard lock{mutex_};
    blocks_.insert(block);
  }

  // Whether the block had the mark.
  bool unmark(void* block) {
    if (!any_) return false;
    const std::lock_guard lock{mutex_};
    return blocks_.erase(block) != 0;
  }

private:
  std::atomic<bool> any_{false};  // most programs have none, and take no lock
  std::mutex mutex_;
  std::set<void*> streams_;
  std::set<void*> blocks_;
};

// Only PyTorch's own exception becomes torch.OutOfMemoryError, and is retried by its algorithms.
// Linking to it would tie the package to one release, so it is built from the symbols of the
// library that catches it.
[[noreturn]] void throw_as_torch_does(const std::string& message) {
  struct source_location {
    const char* function;
    const char* file;
    std::uint32_t line;
  };
  void* const torch = dlopen("libtorch_python.so", RTLD_LAZY | RTLD_NOLOAD);
  const auto symbol = [&](const char* name) {
    return torch != nullptr ? dlsym(torch, name) : nullptr;
  };
  auto* const construct = reinterpret_cast<void (*)(void*, source_location, std::string)>(symbol(
      "_ZN3c105ErrorC1ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"));
  auto* const type = static_cast<std::type_info*>(symbol("_ZTIN3c1016OutOfMemoryErrorE"));
  if (construct == nullptr || type == nullptr) throw out_of_memory{message};

  // That class adds nothing to c10::Error, which is under 200 bytes.
  constexpr std::size_t ample = 1024;
  void* const exception = abi::__cxa_allocate_exception(ample);
  construct(exception, {"allocate", "cistern", 0}, message);
  abi::__cxa_throw(exception, type, [](void* e) { static_cast<std::exception*>(e)->~exception(); });
}

void* allocate_for_torch(const char* device_type, queue_state& q, std::size_t bytes,
                         readiness ready = readiness::automatic) {
  try {
    return framework_pools::get().allocate(q, bytes,
                                           {.ready = ready, .place = call_site_if_wanted()});
  } catch (const out_of_memory& cause) {
    throw_as_torch_does(device_type + (" " + std::string{cause.what()}));
  }
}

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
        memory_pointer_{cuda.attr("MemoryPointer")} {}

  nb::object allocate(std::size_t bytes) {
    const int ordinal = nb::cast<int>(current_device_());
    std::unique_ptr<memory> block = allocate_on(ordinal, current_stream_(), bytes);
    const auto address = reinterpret_cast<std::uintptr_t>(block->start);
    return memory_pointer_(unowned_memory_(address, bytes, std::move(block), ordinal), 0);
  }

private:
  std::unique_ptr<memory> allocate_on(int ordinal, const nb::object& stream, std::size_t bytes) {
    // Below it are two names of the default stream.
    constexpr std::uintptr_t per_thread = on_cuda::per_thread_stream;
    const auto number = nb::cast<std::uintptr_t>(stream.attr("ptr"));
    if (number >= per_thread && nb::cast<bool>(stream.attr("is_capturing")()))
      throw unsupported{"CUDA graphs cannot allocate while Cistern is CuPy's allocator"};
    if (number == per_thread || nb::isinstance(stream, external_stream_))
      return allocate_for_any_stream(ordinal, bytes);

    const on_cuda::context_scope keeps_the_device;
    queue_state& state = number < per_thread ? lasting_stream(ordinal, nullptr)
                                             : engine::adopt_native(
                                                   cuda_device(ordinal), pointer_at(number),
                                                   [&] { return keep_alive(stream); });
    const queue q{state.shared_from_this()};
    const allocation_options options{.place = call_site_if_wanted()};
    const without_gil waits;
    framework_pools::get().prepare(*q);
    return std::make_unique<memory>(q, allocate_block(q, bytes, kind::device, options));
  }

  nb::object current_device_;
  nb::object current_stream_;
  nb::object external_stream_;  // the class, whose objects do not keep their streams alive
  nb::object unowned_memory_;
  nb::object memory_pointer_;
};

queue_state& xpu_stream(const void* sycl_queue) {
  return engine::adopt(sycl_queue, __builtin_return_address(0));
}

// The group of a sycl::queue's context, of which it is a member from now on.
std::shared_ptr<queue_state> group_with(const void* sycl_queue) {
  queue_state& member = xpu_stream(sycl_queue);
  auto group = member.home->group();
  engine::queue_set::join(*group, member);
  return group;
}

}  // namespace

void bind_frameworks(nb::module_& m) {
  m.def("frameworks_want_virtual",
        [](bool wanted) { framework_pools::get().wants_virtual = wanted; });
  m.def(
      "settle_backing", [](const queue& q) { framework_pools::get().prepare(*q); }, releases_gil{});
  m.def("note_external_cuda_stream", [](std::uintptr_t stream) {
    if (stream != 0) external_streams::get().add(pointer_at(stream));
  });
  m.def("note_xpu_stream", [](std::uintptr_t q) { group_with(pointer_at(q)); }, releases_gil{});
  m.def("allocate_for_any_stream", allocate_for_any_stream);
  nb::class_<cupy_allocator>{m, "CupyAllocator"}
      .def(nb::init<const nb::module_&>())
      .def("__call__", &cupy_allocator::allocate);
}

// PyTorch looks these up by name. A `void* stream` is a cudaStream_t, and a `void* q` a
// sycl::queue*.
#pragma GCC visibility push(default)
extern "C" {

void* cistern_torch_cuda_allocate(std::size_t bytes, int ordinal, void* stream) {
  const on_cuda::context_scope keeps_the_device;
  if (external_streams::get().contains(stream))
    return allocate_for_torch("CUDA", lasting_stream(ordinal, nullptr), bytes, readiness::idle);
  return allocate_for_torch("CUDA", lasting_stream(ordinal, stream), bytes);
}

void cistern_torch_cuda_free(void* block, std::size_t /*bytes*/, int ordinal, void* stream) {
  const on_cuda::context_scope keeps_the_device;
  const bool is_external = external_streams::get().contains(stream);
  core::warn_on_failure([&] {  // PyTorch frees from destructors
    if (external_streams::get().unmark(block) || is_external) synchronize(cuda_device(ordinal));
    engine::deallocate(lasting_stream(ordinal, is_external ? nullptr : stream), block);
  });
}

void cistern_torch_cuda_record_stream(void* block, void* stream) {
  const on_cuda::context_scope keeps_the_device;
  const auto found = engine::lookup(block);
  if (!found) return;
  if (external_streams::get().contains(stream)) return external_streams::get().mark_used(block);
  // It may be another card's stream. The default one does not say whose it is.
  device_state& its_card =
      stream != nullptr ? cuda_device(on_cuda::card_of(stream).ordinal) : found->pool->device;
  engine::used_on(engine::adopt_native(its_card, stream), block);
}

// Its arguments do not matter. A captured block would be reused between replays.
void cistern_torch_refuse_private_pool() {
  throw unsupported{
      "CUDA graphs and torch.cuda.MemPool cannot be used while Cistern is PyTorch's allocator"};
}

void cistern_torch_empty_cache() {
  const on_cuda::context_scope keeps_the_device;
  framework_pools::get().trim();
}

void* cistern_torch_xpu_allocate(std::size_t bytes, int /*ordinal*/, void* q) {
  return allocate_for_torch("XPU", xpu_stream(q), bytes);
}

// Only code compiled against PyTorch hears of record_stream on XPU, so a free follows every stream.
void cistern_torch_xpu_free(void* block, std::size_t /*bytes*/, int /*ordinal*/, void* q) {
  core::warn_on_failure([&] { engine::deallocate(*group_with(q), block); });
}
}
#pragma GCC visibility pop

}  // namespace cistern::python
