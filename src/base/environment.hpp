// Reading environment variables, ours and the MPI launchers'.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace cistern::core {

// Maps a variable's name to its value. Tests pass made-up ones.
using environment = std::function<std::optional<std::string>(const char*)>;

// The process's own. A variable that is set but blank counts as unset.
std::optional<std::string> process_variable(const char* name);

// Throws invalid_argument for anything but a whole number.
std::optional<std::size_t> count_variable(const char* name,
                                          const environment& env = process_variable);

// What Open MPI, MPICH, MVAPICH, PALS, Flux or Slurm says about this process.
std::optional<std::size_t> local_rank(const environment& env = process_variable);
std::optional<std::size_t> local_rank_count(const environment& env = process_variable);
std::optional<std::size_t> world_rank(const environment& env = process_variable);

}  // namespace cistern::core
