#include "devices/sycl/platform.hpp"

#include <list>

#include "base/guarded.hpp"
#include "devices/sycl/stream.hpp"

namespace cistern::on_sycl {
namespace {

const sycl::queue& queue_at(const void* queue) { return *static_cast<const sycl::queue*>(queue); }

class platform final : public core::platform {
public:
  [[nodiscard]] std::string description() const override { return backend::implementation(); }

  const std::vector<core::device_api*>& devices() override {
    std::call_once(listed_, [&] {
      std::vector<core::device_api*> found;
      for (const sycl::device& d :
           call_sycl("list the devices", [] { return sycl::device::get_devices(); }))
        found.push_back(&device_of(&d));
      present_ = std::move(found);
    });
    return present_;
  }

  device& device_of(const void* handle) override {
    const auto& wanted = *static_cast<const sycl::device*>(handle);
    return known_.with([&](std::list<device>& all) -> device& {
      const auto found = std::ranges::find(all, wanted, &device::handle);
      return found != all.end() ? *found : all.emplace_back(wanted);
    });
  }

  std::shared_ptr<core::context_api> context_of(const void* handle, core::device_api& on) override {
    return static_cast<device&>(on).in(*static_cast<const sycl::context*>(handle));
  }

  std::vector<std::size_t> address_spaces_of(const void* handle) override {
    const auto& given = *static_cast<const sycl::context*>(handle);
    std::vector spaces{std::hash<sycl::context>{}(given)};
    for (const sycl::device& d : given.get_devices()) {
      if (const auto only = device_of(&d).only_context()) spaces.push_back(only->address_space());
    }
    return spaces;
  }

  [[nodiscard]] std::size_t name_of(const void* queue) const override {
    return std::hash<sycl::queue>{}(queue_at(queue));
  }

  adopted_queue adopt(const void* queue) override {
    const sycl::queue& q = queue_at(queue);
    if (!call_sycl("adopt a queue", [&] { return backend::has_valid_events(q); })) {
      throw unsupported{
          "cannot adopt a queue that discards its events, because they tell when memory is free; "
          "make it without discard_events"};
    }
    const sycl::device on = q.get_device();
    const std::shared_ptr<context> home = device_of(&on).in(q.get_context());
    return {home, std::make_shared<queue_stream>(home, q, nullptr)};
  }

  void* copy_queue(const void* queue) override {
    return std::make_unique<sycl::queue>(queue_at(queue)).release();
  }
  void delete_queue(void* copy) override {
    std::default_delete<sycl::queue>{}(static_cast<sycl::queue*>(copy));
  }

  void finish_work_at_exit() override { backend::finish_work_at_exit(); }

private:
  core::guarded<std::list<device>> known_;  // sub-devices too
  std::once_flag listed_;
  std::vector<core::device_api*> present_;
};

}  // namespace

core::platform& the_platform() {
  static auto* const only = new platform;
  return *only;
}

}  // namespace cistern::on_sycl
