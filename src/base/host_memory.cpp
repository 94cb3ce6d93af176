#include "base/host_memory.hpp"

#include <unistd.h>

#include <fstream>

#include "base/size.hpp"

namespace cistern::core {

std::size_t host_memory_size() {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::size_t free_host_memory() {
  return static_cast<std::size_t>(sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

std::size_t available_host_memory() {
  std::ifstream figures{"/proc/meminfo"};
  std::size_t kibibytes = 0;
  for (std::string word; figures >> word;) {
    if (word == "MemAvailable:" && figures >> kibibytes) return kibibytes * KiB;
  }
  return host_memory_size();
}

}  // namespace cistern::core
