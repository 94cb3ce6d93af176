
#include <nlohmann/json.hpp>

#include <iostream>

#include "base/size.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "engine/process.hpp"

namespace cistern::cli {
namespace {

std::vector<std::string> capabilities_of(const device_info& d) {
  std::vector<std::string> words;
  for (const auto& [has, word] : {std::pair{d.device_memory, "device"},
                                  {d.pinned_memory, "pinned"},
                                  {d.shared_memory, "shared"},
                                  {d.virtual_memory, "virtual"},
                                  {d.fp64, "fp64"},
                                  {d.integrated, "integrated"}}) {
    if (has) words.emplace_back(word);
  }
  return words;
}

}  // namespace

int show_devices(bool json) {
  auto list = nlohmann::ordered_json::array();
  std::vector<std::vector<std::string>> rows{
      {"device", "name", "backend", "runtime", "memory", "capabilities"}};
  const engine::machine& here = engine::process::get().hardware.all();
  for (const device_info& d : here.list()) {
    list.push_back({{"resource", d.resource},
                    {"name", d.name},
                    {"type", d.type},
                    {"backend", d.backend},
                    {"runtime", d.runtime},
                    {"memory_bytes", d.memory_bytes},
                    {"capabilities", capabilities_of(d)}});
    rows.push_back(
        {d.resource, d.name, d.backend, d.runtime, core::format_size(d.memory_bytes), ""});
    for (const std::string& word : capabilities_of(d)) rows.back().back() += word + ' ';
  }
  if (json) {
    std::cout << list.dump(2) << '\n';
  } else if (list.empty()) {
    std::cout << "There is no device.\n" << here.absences << ".\n";
  } else {
    print_table(rows, "llllrl");
  }
  return 0;
}

}  // namespace cistern::cli
