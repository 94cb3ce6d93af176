#include <sys/utsname.h>

#include <nlohmann/json.hpp>

#include <iostream>

#include "base/options.hpp"
#include "cli/chosen_device.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "doctor/checks.hpp"
#include "engine/process.hpp"
#include "trace/replay.hpp"

namespace cistern::cli {
namespace {

nlohmann::ordered_json describe_setup(device_state& on, const std::string& name) {
  utsname system{};
  uname(&system);

  nlohmann::ordered_json setup{
      {"cistern", version_text()},
      {"sycl", on.info.runtime == "sycl" ? engine::process::get().hardware.sycl().description()
                                         : "not used"},
      {"system", fmt::format("{} {} {}", system.sysname, system.release, system.machine)},
      {"device", name},
      {"driver", on.facts.driver_version},
      {"memory", core::format_size(on.info.memory_bytes)},
      {"kernels", on.api.has_kernels() ? "built for this device"
                                       : "none for this device; a program can bring its own"}};
  for (const core::option_text& option : core::options::all) {
    if (const auto value = core::process_variable(option.variable)) setup[option.variable] = *value;
  }
  return setup;
}

}  // namespace

// Each line is printed as its check ends, so that a crash or a hang still says where.
int doctor(const std::string& resource, bool json) {
  device_state& on = engine::process::get().open(resource);
  nlohmann::ordered_json all = describe_setup(on, introduce_device(resource));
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
