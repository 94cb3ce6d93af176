// Usage: model_check [OPERATIONS [FIRST_SEED]]
#include <iostream>
#include <string>

#include "episode.hpp"
#include "residency.hpp"

int main(int argc, char** argv) {
  std::uint64_t seed = 0;
  try {
    const std::uint64_t wanted = argc > 1 ? std::stoull(argv[1]) : 300'000;
    const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 1;
    std::uint64_t operations = 0;
    std::uint64_t joined = 0;
    cistern::model::residency_episode::coverage seen;
    for (seed = first; operations < wanted; ++seed) {
      cistern::model::episode program{seed};
      operations += program.run() + cistern::model::residency_episode{seed, seen}.run();
      joined += program.joined_blocks();
    }
    if (wanted >= 100'000 &&
        (joined == 0 || seen.sleeps == 0 || seen.spills == 0 || seen.shared_temporaries == 0))
      throw std::logic_error{"no block was ever joined, suspended, spilled or shared in a graph"};
    std::cout << operations << " operations in " << 2 * (seed - first) << " programs, with "
              << joined << " joined blocks, " << seen.sleeps << " sleeps, " << seen.spills
              << " spills and " << seen.shared_temporaries << " shared temporaries: no violation\n";
    return 0;
  } catch (const std::exception& failure) {
    std::cout << "seed " << seed << " broke a rule: " << failure.what() << '\n';
    return 1;
  }
}
