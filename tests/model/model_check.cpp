// Usage: model_check [OPERATIONS [FIRST_SEED]]
#include <iostream>
#include <string>

#include "engine_episode.hpp"
#include "pool_episode.hpp"

int main(int argc, char** argv) {
  std::uint64_t seed = 0;
  try {
    const std::uint64_t wanted = argc > 1 ? std::stoull(argv[1]) : 300'000;
    const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 1;
    std::uint64_t operations = 0;
    std::uint64_t joined = 0;
    cistern::model::engine_episode::coverage seen;
    for (seed = first; operations < wanted; ++seed) {
      cistern::model::pool_episode program{seed};
      operations += program.run() + cistern::model::engine_episode{seed, seen}.run();
      joined += program.joined_blocks();
    }
    if (wanted >= 100'000 && joined * seen.sleeps * seen.spills * seen.replays * seen.imports == 0)
      throw std::logic_error{"no block was ever joined, suspended, spilled, replayed or imported"};
    std::cout << operations << " operations in " << 2 * (seed - first) << " programs, with "
              << joined << " joined blocks, " << seen.sleeps << " sleeps, " << seen.spills
              << " spills, " << seen.replays << " replays and " << seen.imports
              << " imports: no violation\n";
    return 0;
  } catch (const std::exception& failure) {
    std::cout << "seed " << seed << " broke a rule: " << failure.what() << std::endl;  // NOLINT
    std::_Exit(1);  // the program has left its blocks behind
  }
}
