#include "base/environment.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>

#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::core {
namespace {

// Launchers are listed before Slurm: under mpiexec inside a job, Slurm's variables describe the
// launcher's daemon and not the rank.
std::optional<std::size_t> first_count(std::initializer_list<const char*> names,
                                       const environment& env) {
  for (const char* name : names) {
    if (const auto count = count_variable(name, env)) return count;
  }
  return std::nullopt;
}

// Slurm writes the tasks on each node as "4(x2),3": two nodes with four, then one with three.
std::optional<std::size_t> slurm_tasks_on_this_node(const environment& env) {
  const auto list = env("SLURM_STEP_TASKS_PER_NODE");
  if (!list) return std::nullopt;
  std::size_t node = count_variable("SLURM_NODEID", env).value_or(0);
  for (const std::string_view group : split(*list, ',')) {
    const std::size_t open = group.find("(x");
    const auto nodes = open == std::string_view::npos
                           ? 1
                           : to_unsigned(group.substr(open + 2, group.size() - open - 3));
    if (!nodes) break;
    if (node < *nodes) return to_unsigned(group.substr(0, open));
    node -= *nodes;
  }
  return std::nullopt;
}

// Flux gives only the job's totals, so take its tasks to be spread evenly.
std::optional<std::size_t> flux_tasks_on_a_node(const environment& env) {
  const auto tasks = count_variable("FLUX_JOB_SIZE", env);
  const std::size_t nodes = count_variable("FLUX_JOB_NNODES", env).value_or(0);
  return tasks && nodes != 0 ? std::optional{divide_up(*tasks, nodes)} : std::nullopt;
}

}  // namespace

std::optional<std::string> process_variable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || trimmed(value).empty()) return std::nullopt;
  return value;
}

std::optional<std::size_t> count_variable(const char* name, const environment& env) {
  const auto value = env(name);
  if (!value) return std::nullopt;
  if (const auto count = to_unsigned(trimmed(*value))) return count;
  throw invalid_argument{fmt::format("{} is {}; it takes a whole number", name, excerpt(*value))};
}

std::optional<std::size_t> local_rank(const environment& env) {
  return first_count({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK",
                      "PALS_LOCAL_RANKID", "FLUX_TASK_LOCAL_ID", "SLURM_LOCALID"},
                     env);
}

std::optional<std::size_t> local_rank_count(const environment& env) {
  auto count = first_count({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                            "MV2_COMM_WORLD_LOCAL_SIZE", "PALS_LOCAL_SIZE"},
                           env);
  if (!count) count = flux_tasks_on_a_node(env);
  if (!count) count = slurm_tasks_on_this_node(env);
  return count == 0U ? std::nullopt : count;
}

std::optional<std::size_t> world_rank(const environment& env) {
  return first_count({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID",
                      "FLUX_TASK_RANK", "SLURM_PROCID"},
                     env);
}

}  // namespace cistern::core
