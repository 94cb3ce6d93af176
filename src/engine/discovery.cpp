#include "engine/discovery.hpp"

#include <cistern/version.h>
#include <dlfcn.h>
#include <pthread.h>

#include <filesystem>

#include "base/library.hpp"
#include "base/life.hpp"
#include "devices/cuda/device.hpp"

namespace cistern::engine {
namespace {

namespace fs = std::filesystem;

// It must be of this very release, since it uses the engine's classes. A wheel has none, and takes
// that of an installed Cistern: one whose program is on the PATH, or else the loader's choice.
fs::path sycl_library() {
  std::string name = fmt::format("libcistern_sycl.so.{}.{}.{}", CISTERN_VERSION_MAJOR,
                                 CISTERN_VERSION_MINOR, CISTERN_VERSION_PATCH);
  std::vector folders{fs::path{core::library::find("libcistern.so").path}.parent_path()};
  const std::string programs = core::process_variable("PATH").value_or("");
  for (const fs::path folder : core::split(programs, ':')) {
    if (folder.is_absolute()) folders.push_back(folder / ".." / "lib");
  }
  for (const fs::path& folder : folders) {
    if (std::error_code absent; fs::exists(folder / name, absent)) return folder / name;
  }
  return name;
}

machine nvidia_cards() {
  const auto& [cards, why_none] = on_cuda::find_cards();
  return machine{{cards.begin(), cards.end()}, why_none};
}

}  // namespace

const machine& discovery::lazy_machine::get(const std::function<machine()>& find) {
  core::require_unforked();
  std::call_once(once, [&] {
    found.emplace(find());
    if (!found->devices.empty()) pthread_atfork(nullptr, nullptr, [] { core::forked = true; });
  });
  return *found;
}

core::platform& discovery::sycl() {
  core::require_unforked();
  if (sycl_ == nullptr) prefers_sycl();  // which must be settled before SYCL is loaded for it
  if (sycl_ == nullptr && dlopen(sycl_library().c_str(), RTLD_NOW | RTLD_LOCAL) == nullptr)
    throw device_not_found{fmt::format("Cistern's SYCL library cannot be loaded: {}", dlerror())};
  return *sycl_;
}

bool discovery::prefers_sycl() {
  static const bool has_runtime = sycl_ != nullptr ||
                                  !core::library::find("libsycl").path.empty() ||
                                  !core::library::find("libacpp-rt").path.empty();
  return has_runtime;
}

const machine& discovery::through_sycl() {
  return through_sycl_.get([&] {
    try {
      const std::vector<core::device_api*>& devices = sycl().devices();
      return machine{devices, devices.empty() ? "SYCL finds no device" : ""};
    } catch (const device_not_found& failure) {
      return machine{{}, failure.what()};
    }
  });
}

const machine& discovery::preferred() {
  return prefers_sycl() ? through_sycl() : through_driver_.get(nvidia_cards);
}

const machine& discovery::all() {
  return all_.get([&] {
    const machine& first = preferred();
    return first.followed_by(prefers_sycl() ? through_driver_.get(nvidia_cards) : through_sycl());
  });
}

const machine& discovery::listing(const core::device_api& d) {
  const bool is_of_preferred = (d.facts().info.runtime == "sycl") == prefers_sycl();
  return is_of_preferred ? preferred() : all();
}

}  // namespace cistern::engine
