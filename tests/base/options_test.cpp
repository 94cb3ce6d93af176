#include "base/options.hpp"

#include <regex>
#include <set>

#include "support/fixtures.hpp"

namespace cistern::core {
namespace {

TEST(Options, TheManualsTableIsThisOne) {
  std::string table = "| Variable | Default | Meaning |\n|---|---|---|\n";
  for (const option_text& o : options::all) {
    table += fmt::format("| `{}` | {} | {} |\n", o.variable,
                         *o.fallback != '\0' ? fmt::format("`{}`", o.fallback) : "None", o.help);
  }
  EXPECT_NE(contents_of(CISTERN_SOURCE_DIR "/docs/configuration.md").find(table + '\n'),
            std::string::npos)
      << "docs/configuration.md should have:\n"
      << table;
}

TEST(Options, ZeroIsOff) {
  EXPECT_FALSE(options::check.read(variables({{"CISTERN_CHECK", "0"}})));
  EXPECT_TRUE(options::check.read(variables({{"CISTERN_CHECK", " On "}})));
}

TEST(Environment, FluxGivesRanks) {
  const environment flux = variables({{"FLUX_TASK_LOCAL_ID", "3"},
                                      {"FLUX_TASK_RANK", "7"},
                                      {"FLUX_JOB_SIZE", "8"},
                                      {"FLUX_JOB_NNODES", "2"},
                                      {"SLURM_LOCALID", "0"}});
  EXPECT_TRUE(local_rank(flux) == 3U && world_rank(flux) == 7U && local_rank_count(flux) == 4U);
}

}  // namespace
}  // namespace cistern::core
