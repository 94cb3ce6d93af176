// Budgets on both backings, and the commands that use them.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "cli/ranks.hpp"

namespace cistern::cli {

// On slabs, then on virtual backing. Nothing where no budget is enough.
using budgets = std::array<std::optional<std::size_t>, 2>;

budgets smallest_budgets(const core::trace& t, const core::trace* also = nullptr);

// The same, as if the trace's failed requests had been granted.
budgets budgets_with_failures(const core::trace& t);

// Budgets under which every device of every rank completes, given those of each. A larger budget
// does not always succeed where a smaller one does, so the largest is tried on all.
budgets enough_for_all(const std::vector<rank>& ranks, const std::vector<budgets>& of_each);

// One word that is exactly the budget: "2.01GiB", or "none".
std::string budget_text(std::optional<std::size_t> budget);
nlohmann::ordered_json budgets_json(const budgets& b);

// For a shell, one for each backing that has a budget. A trace that was filtered is not the whole
// program, and has no settings.
std::vector<std::string> setting_commands(const trace_arguments& from, const budgets& b);
std::vector<std::string> replay_commands(const trace_arguments& from, const budgets& b);

}  // namespace cistern::cli
