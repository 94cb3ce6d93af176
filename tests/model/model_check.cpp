// Usage: model_check [OPERATIONS [FIRST_SEED]]
#include <iostream>
#include <string>

#include "episode.hpp"

int main(int argc, char** argv) {
  std::uint64_t seed = 0;
  try {
    const std::uint64_t wanted = argc > 1 ? std::stoull(argv[1]) : 300'000;
    const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 1;
    std::uint64_t operations = 0;
    for (seed = first; operations < wanted; ++seed)
      operations += cistern::model::episode{seed}.run();
    std::cout << operations << " operations in " << seed - first << " programs: no violation\n";
    return 0;
  } catch (const std::exception& failure) {
    std::cout << "seed " << seed << " broke a rule: " << failure.what() << '\n';
    return 1;
  }
}
