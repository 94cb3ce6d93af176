// The module that lets the tools run on a SYCL device.
#include <cistern/cistern.hpp>
#include <cistern/detail/kernels.hpp>
#include <cistern/usm.hpp>

#include "devices/sycl/stream.hpp"
#include "replay/pool_targets.hpp"

#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#endif

namespace cistern::cli {

struct in_tools;

namespace {

sycl::queue& sycl_queue_of(const queue_state& q) { return *static_cast<sycl::queue*>(q.handle); }

// Through cistern::allocate and deallocate. `Queue` is cistern::queue or sycl::queue.
template <class Queue>
class cpp_target final : public pool_target {
public:
  explicit cpp_target(const replay_setting& in) : pool_target{in} {
    for (const queue& q : in.queues) {
      if constexpr (std::is_same_v<Queue, sycl::queue>) {
        queues_.push_back(sycl_queue_of(*q));
      } else {
        queues_.emplace_back(q);
      }
    }
  }

  void* allocate(const core::trace_event& e) override {
    return cistern::allocate<std::byte>(queues_[e.stream], e.bytes, kind_for(e),
                                        {.alignment = e.alignment()});
  }
  void deallocate(const core::trace_event& e, void* pointer) override {
    cistern::deallocate(queues_[e.stream], pointer);
  }
  core::replay_result replay(const core::trace& t, const core::replay_options& how) override {
    return core::replay(t, *this, how);
  }

private:
  std::vector<Queue> queues_;
};

#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
// DPC++'s async_malloc and async_free. It reports neither its footprint nor its driver calls.
class async_target final : public target {
public:
  using target::target;

  void* allocate(const core::trace_event& e) override {
    if (e.bytes == 0) return nullptr;
    if (e.slot >= stream_of_.size()) stream_of_.resize(e.slot + std::size_t{1});
    stream_of_[e.slot] = e.stream;
    return require_block(sycl::ext::oneapi::experimental::async_malloc(
                             sycl_queue_of(queue_of(e)), sycl::usm::alloc::device, e.bytes),
                         e);
  }

  // The extension frees only on the queue that allocated.
  void deallocate(const core::trace_event& e, void* pointer) override {
    if (pointer == nullptr) return;
    queue_state& home = *setting.queues[stream_of_[e.slot]];
    home.follow(queue_of(e));
    sycl::ext::oneapi::experimental::async_free(sycl_queue_of(home), pointer);
  }

private:
  std::vector<std::uint16_t> stream_of_;  // by slot
};
#endif

sycl::event submit(queue_state& q, const kernels::any& kernel, core::marker* earlier) {
  return sycl_queue_of(q).submit([&](sycl::handler& group) {
    if (earlier != nullptr) group.depends_on(static_cast<on_sycl::event_marker*>(earlier)->events);
    std::visit([&](const auto& body) { detail::launch_kernel<in_tools>(group, body); }, kernel);
  });
}

class sycl_rig final : public rig {
public:
  constexpr sycl_rig() : rig{"queue::memcpy", "sycl"} {}

  void launch(queue_state& q, const kernels::any& kernel) const override {
    submit(q, kernel, nullptr);
  }
  core::marker_ptr launch_after(queue_state& q, const kernels::any& kernel,
                                core::marker* earlier) const override {
    return std::make_shared<on_sycl::event_marker>(std::vector{submit(q, kernel, earlier)});
  }
  void copy(queue_state& q, void* to, const void* from, std::size_t bytes,
            bool waits) const override {
    sycl::event done = sycl_queue_of(q).memcpy(to, from, bytes);
    if (waits) done.wait();
  }
  void clear(queue_state& q, void* to, std::size_t bytes) const override {
    sycl_queue_of(q).memset(to, 0, bytes).wait();
  }

#ifdef SYCL_EXT_ONEAPI_GRAPH
  [[nodiscard]] bool has_graphs(const device_state& on) const override {
    return static_cast<on_sycl::device&>(on.api).handle.has(sycl::aspect::ext_oneapi_limited_graph);
  }
  std::function<void()> record(const queue& q, const std::function<void()>& steps) const override {
    sycl::ext::oneapi::experimental::command_graph graph{sycl_queue_of(*q)};
    graph.begin_recording(sycl_queue_of(*q));
    steps();
    graph.end_recording();
    return [q, replay = graph.finalize()] { sycl_queue_of(*q).ext_oneapi_graph(replay); };
  }
#else
  [[nodiscard]] bool has_graphs(const device_state& /*on*/) const override { return false; }
  std::function<void()> record(const queue& /*q*/,
                               const std::function<void()>& /*steps*/) const override {
    throw unsupported{"this SYCL implementation has no graphs"};
  }
#endif

  [[nodiscard]] queue out_of_order_queue(device_state& on) const override {
    const device d{on};
    static const auto* const kept =
        new cistern::queue{sycl::queue{d.sycl_context(), d.sycl_device()}};
    return kept->impl();
  }

  [[nodiscard]] std::unique_ptr<target> make_target(std::string_view name,
                                                    const replay_setting& in) const override {
    if (name == "cistern::queue") return std::make_unique<cpp_target<cistern::queue>>(in);
    if (name == "sycl::queue") return std::make_unique<cpp_target<sycl::queue>>(in);
#ifdef SYCL_EXT_ONEAPI_ASYNC_MEMORY_ALLOC
    if (name == "sycl-async" &&
        device{in.on}.sycl_device().has(sycl::aspect::ext_oneapi_async_memory_alloc))
      return std::make_unique<async_target>(in);
#endif
    return nullptr;
  }

  [[nodiscard]] std::vector<interface> cpp_interfaces(const queue& state) const override {
    const cistern::queue q{state};
    const auto repeated = [](const auto& pair) {
      return [pair](std::size_t bytes, unsigned times) {
        for (unsigned i = 0; i < times; ++i) pair(bytes);
      };
    };
    const std::shared_ptr<std::pmr::memory_resource> pmr =
        std::make_shared<memory_resource>(q, kind::pinned);
    return {{"cistern::allocate",
             repeated([q](std::size_t bytes) { deallocate(q, allocate<char>(q, bytes)); }),
             [q](float* from, float* to, std::size_t count) {
               cistern::copy(q, view<float>{from, count}, view<float>{to, count}).wait();
             },
             [q](float* to, std::size_t count) {
               cistern::fill(q, view<float>{to, count}, 1.5F).wait();
             }},
            {"cistern::buffer",
             repeated([q](std::size_t bytes) { const buffer<char> made{q, bytes}; })},
            {"cistern::usm", repeated([plain = q.sycl_queue()](std::size_t bytes) {
               usm::free(usm::malloc_device<char>(bytes, plain), plain);
             })},
            {"std::pmr",
             repeated([pmr](std::size_t bytes) { pmr->deallocate(pmr->allocate(bytes), bytes); })}};
  }
};

constexpr sycl_rig the_rig;

}  // namespace

extern "C" CISTERN_API const rig* const cistern_sycl_rig = &the_rig;

}  // namespace cistern::cli
