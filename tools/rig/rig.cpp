#include "rig/rig.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "base/library.hpp"
#include "devices/cuda/stream.hpp"
#include "replay/target.hpp"

namespace cistern::cli {
namespace {

const char* const tools_ptx =
#include <tools.ptx.inc>
    ;

using on_cuda::cu;
using on_cuda::entry;
using on_cuda::handle;

// A program must take a queue's stream before it can submit to it.
on_cuda::stream& stream_of(const queue_state& q) {
  std::ignore = q.stream->native();
  return static_cast<on_cuda::stream&>(*q.stream);
}

class cuda_rig final : public rig {
public:
  constexpr cuda_rig() : rig{"cuMemcpyAsync", "cuda"} {}

  void launch(queue_state& q, const kernels::any& kernel) const override {
    stream_of(q).launch(tools_ptx, kernel);
  }

  core::marker_ptr launch_after(queue_state& q, const kernels::any& kernel,
                                core::marker* earlier) const override {
    return stream_of(q).launch_after(earlier, tools_ptx, kernel);
  }

  void copy(queue_state& q, void* to, const void* from, std::size_t bytes,
            bool waits) const override {
    const on_cuda::context_scope inside = stream_of(q).card.enter();
    cu().MemcpyAsync(to, from, bytes, stream_of(q).name());
    if (waits) cu().StreamSynchronize(stream_of(q).name());
  }

  void clear(queue_state& q, void* to, std::size_t bytes) const override {
    const on_cuda::context_scope inside = stream_of(q).card.enter();
    cu().MemsetD8Async(to, std::byte{}, bytes, stream_of(q).name());
    cu().StreamSynchronize(stream_of(q).name());
  }

  [[nodiscard]] bool has_graphs(const device_state& /*on*/) const override { return true; }

  // In the strictest mode, in which the driver refuses most calls of any thread.
  std::function<void()> record(const queue& q, const std::function<void()>& steps) const override {
    static const entry<handle, int> begin_capture{"cuStreamBeginCapture_v2"};
    static const entry<handle, handle*> end_capture{"cuStreamEndCapture"};
    static const entry<handle*, handle, std::uint64_t> instantiate{"cuGraphInstantiateWithFlags"};
    static const entry<handle> destroy_graph{"cuGraphDestroy"};
    static const entry<handle> destroy_executable{"cuGraphExecDestroy"};
    static const entry<handle, handle> launch_graph{"cuGraphLaunch"};
    constexpr int global_mode = 0;
    const auto inside = [q](const auto& call, auto... arguments) {
      const on_cuda::context_scope scope = stream_of(*q).card.enter();
      call(arguments...);
    };

    handle graph = nullptr;
    handle executable = nullptr;
    inside(begin_capture, q->native(), global_mode);
    steps();
    inside(end_capture, q->native(), &graph);
    inside(instantiate, &executable, graph, 0U);
    inside(destroy_graph, graph);
    const std::shared_ptr<void> kept{executable, [](handle h) { destroy_executable.attempt(h); }};
    return [=] { inside(launch_graph, kept.get(), q->native()); };
  }

  [[nodiscard]] queue out_of_order_queue(device_state& /*on*/) const override { return nullptr; }
  [[nodiscard]] std::unique_ptr<target> make_target(std::string_view /*name*/,
                                                    const replay_setting& /*in*/) const override {
    return nullptr;
  }
  [[nodiscard]] std::vector<interface> cpp_interfaces(const queue& /*q*/) const override {
    return {};
  }
};

// It lies under the folder of the SYCL library, which may be of another installation than this.
const rig& load_sycl_rig() {
  const std::filesystem::path library = core::library::find("libcistern_sycl.so").path;
  const std::string path = library.parent_path() / "cistern" / "libcistern_sycl_tools.so";
  void* const module = dlopen(path.c_str(), RTLD_NOW);
  if (module == nullptr)
    throw unsupported{fmt::format("cannot load the kernels of this command: {}", dlerror())};
  return **static_cast<const rig* const*>(dlsym(module, "cistern_sycl_rig"));
}

}  // namespace

const rig& rig::of(const device_state& on) {
  static constexpr cuda_rig on_driver;
  if (on.info.runtime == "driver") return on_driver;
  static const rig& on_sycl = load_sycl_rig();
  return on_sycl;
}

}  // namespace cistern::cli
