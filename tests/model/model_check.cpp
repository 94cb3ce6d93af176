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
    std::uint64_t joined = 0;
    for (seed = first; operations < wanted; ++seed) {
      cistern::model::episode program{seed};
      operations += program.run();
      joined += program.joined_blocks();
    }
    if (joined == 0 && wanted >= 100'000)
      throw std::logic_error{"no block was ever joined from pages"};
    std::cout << operations << " operations in " << seed - first << " programs, with " << joined
              << " joined blocks: no violation\n";
    return 0;
  } catch (const std::exception& failure) {
    std::cout << "seed " << seed << " broke a rule: " << failure.what() << '\n';
    return 1;
  }
}
