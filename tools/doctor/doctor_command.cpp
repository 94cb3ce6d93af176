#include <sys/utsname.h>
#include <cistern/transfer.hpp>
#include <nlohmann/json.hpp>

#include <iostream>

#include "base/options.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "doctor/checks.hpp"
#include "engine/process.hpp"
#include "trace/replay.hpp"

namespace cistern::cli {
namespace {

nlohmann::ordered_json describe_setup(const device& on) {
  utsname system{};
  uname(&system);
  const device_info& d = on.info();
  nlohmann::ordered_json setup{
      {"cistern", version_text()},
      {"sycl", engine::process::get().sycl().description()},
      {"system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
      {"device", fmt::format("{} ({}, {})", d.name, d.resource, d.backend)},
      {"driver", on.sycl_device().get_info<sycl::info::device::driver_version>()},
      {"memory", core::format_size(d.memory_bytes)},
      {"kernels", has_kernels(on) ? "built for this device"
                                  : "none for this device; a program can bring its own"}};
  for (const core::option_text& option : core::options::all) {
    if (const auto value = core::process_variable(option.variable)) setup[option.variable] = *value;
  }
  return setup;
}

}  // namespace

// Each line is printed as its check ends, so that a crash or a hang still says where.
int doctor(const std::string& resource, bool json) {
  const device on{resource};
  nlohmann::ordered_json all = describe_setup(on);
  if (!json) {
    for (const auto& [name, value] : all.items())
      std::cout << fmt::format("{:8} {}\n", name, value.get<std::string>());
    std::cout << std::endl;  // NOLINT(performance-avoid-endl)
  }

  bool passed = true;
  for (const auto& [name, run] : device_checks()) {
    std::string status = "failed";
    std::string detail;
    const double seconds = core::nanoseconds_for([&, run = run] {
                             try {
                               const check_result result = run(on);
                               status = result.ran ? "passed" : "skipped";
                               detail = result.detail;
                             } catch (const std::exception& failure) {
                               detail = failure.what();
                               passed = false;
                             }
                           }) /
                           1e9;
    all["checks"].push_back(
        {{"name", name}, {"status", status}, {"detail", detail}, {"seconds", seconds}});
    if (!json)
      std::cout << fmt::format("{:17} {:8} {:4.1f} s  {}\n", name, status, seconds, detail)
                << std::flush;
  }
  all["passed"] = passed;
  if (json) print_json(all);
  return passed ? 0 : exit_failed;
}

}  // namespace cistern::cli
