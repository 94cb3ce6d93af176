#include "cli/chosen_device.hpp"

#include <filesystem>
#include <fstream>

#include "base/options.hpp"
#include "devices/cuda/device.hpp"
#include "engine/process.hpp"

namespace cistern::cli {
namespace {

namespace fs = std::filesystem;

// By the PCI bus, which needs no driver.
bool has_gpu_from(std::string_view vendor) {
  const auto word_in = [](const fs::path& file) {
    std::string word;
    std::ifstream{file} >> word;
    return word;
  };
  std::error_code no_bus;
  return std::ranges::any_of(fs::directory_iterator{"/sys/bus/pci/devices", no_bus}, [&](auto& d) {
    return word_in(d.path() / "vendor") == vendor &&
           word_in(d.path() / "class").starts_with("0x03");
  });
}

// Empty if there is none to pass over.
std::string why_no_gpu() {
  const bool has_nvidia = on_cuda::cu().Init || has_gpu_from("0x10de");
  const bool has_other = has_gpu_from("0x8086") || has_gpu_from("0x1002");
  if (!has_nvidia && !has_other) return {};
  if (const auto wanted = core::process_variable(core::options::device.variable))
    return "CISTERN_DEVICE is " + core::excerpt(*wanted);
  if (has_nvidia) return on_cuda::find_cards().why_none;
  return "SYCL lists no GPU that Cistern can use; it needs that GPU's compute runtime";
}

}  // namespace

std::string introduce_device(const std::string& resource) {
  const device_info& d = engine::process::get().open(resource).info;
  const std::string reason =
      d.type == "cpu" && core::folded(resource) == "auto" ? why_no_gpu() : "";
  if (!reason.empty()) core::warn(fmt::format("running on the CPU and not on a GPU: {}", reason));
  return fmt::format("{} ({}, {}{})", d.name, d.resource, d.backend,
                     d.runtime == "driver" ? ", through its driver" : "");
}

}  // namespace cistern::cli
