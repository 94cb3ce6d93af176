#include "engine/machine.hpp"

#include <algorithm>

namespace cistern::engine {

machine::machine(std::vector<core::device_api*> present, std::string why_no_more)
    : devices{std::move(present)}, absences{std::move(why_no_more)} {
  for (const core::device_api* d : devices) {
    const device_info& info = d->facts().info;
    candidates.push_back({info.name, info.type, info.backend, d->facts().uuid, info.integrated,
                          info.device_memory, info.runtime});
  }
}

machine machine::followed_by(const machine& others) const {
  std::vector<core::device_api*> both = devices;
  both.insert(both.end(), others.devices.begin(), others.devices.end());
  const char* const separator = absences.empty() || others.absences.empty() ? "" : ".\n";
  return machine{both, absences + separator + others.absences};
}

device_info machine::describe(const core::device_api& d) const {
  device_info info = d.facts().info;
  info.resource = info.backend + ':' + info.type;  // a sub-device, or a card's second listing
  for (const auto& listed : core::list_devices(candidates)) {
    if (devices[listed.index] == &d) info.resource = listed.resource;
  }
  return info;
}

std::vector<device_info> machine::list() const {
  std::vector<device_info> all;
  for (const auto& listed : core::list_devices(candidates))
    all.push_back(describe(*devices[listed.index]));
  return all;
}

std::size_t machine::count_alike(const device_info& d) const {
  const auto alike = std::ranges::count_if(list(), [&](const device_info& other) {
    return other.device_memory && other.type == d.type && other.integrated == d.integrated;
  });
  return std::max<std::size_t>(static_cast<std::size_t>(alike), 1);
}

}  // namespace cistern::engine
