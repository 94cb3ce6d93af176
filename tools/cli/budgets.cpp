#include "cli/budgets.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>

#include "base/text.hpp"
#include "cli/files.hpp"
#include "trace/fit.hpp"

namespace cistern::cli {
namespace {

constexpr std::array<const char*, 2> backing_names{"slabs", "virtual"};

bool all_complete(const std::vector<rank>& ranks, const core::simulation_options& options) {
  const auto completes = [&](const core::trace& t) {
    return t.peak_budgeted_bytes == 0 || core::fits(t, options, core::replay_options::usual_passes);
  };
  return std::ranges::all_of(ranks, [&](const rank& r) {
    return std::ranges::all_of(r.recording.devices, [&](const core::trace& t) {
      const std::optional<core::trace> granted = core::with_failures_granted(t);
      return completes(t) && (!granted || completes(*granted));
    });
  });
}

// Control characters are spelled out, so that the command can be shown and copied.
std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view{"_-+.,/:@"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, is_plain)) return std::string{text};
  std::string word = "'";
  for (const char c : text) {
    if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      word += fmt::format("'$'\\x{:02x}''", c);
    } else {
      word += c == '\'' ? "'\\''" : std::string{c};
    }
  }
  return word + '\'';
}

std::vector<std::string> for_each_backing(const budgets& b, auto command) {
  std::vector<std::string> commands;
  for (std::size_t i = 0; i < b.size(); ++i) {
    if (b[i].value_or(0) != 0) commands.push_back(command(backing_names[i], budget_text(b[i])));
  }
  return commands;
}

}  // namespace

budgets smallest_budgets(const core::trace& t, const core::trace* also) {
  return {core::smallest_budget(t, {}, also).budget,
          core::smallest_budget(t, {.virtual_backing = true}, also).budget};
}

budgets budgets_with_failures(const core::trace& t) {
  const std::optional<core::trace> granted = core::with_failures_granted(t);
  return granted ? smallest_budgets(*granted, &t) : smallest_budgets(t);
}

budgets enough_for_all(const std::vector<rank>& ranks, const std::vector<budgets>& of_each) {
  if (of_each.size() == 1) return of_each.front();
  budgets result;
  for (std::size_t i = 0; i < result.size(); ++i) {
    core::simulation_options options{.virtual_backing = i == 1, .budget = 0};
    for (const budgets& b : of_each)
      options.budget = std::max(options.budget, b[i].value_or(core::unlimited));
    while (options.budget < options.driver.capacity && !all_complete(ranks, options))
      options.budget = core::round_up_to_printable(options.budget + options.budget / 200 + 1);
    if (options.budget < options.driver.capacity) result[i] = options.budget;
  }
  return result;
}

std::string budget_text(std::optional<std::size_t> budget) {
  if (!budget) return "none";
  std::string text = core::format_size(*budget);
  std::erase(text, ' ');
  return core::parse_size(text) == *budget ? text : std::to_string(*budget);
}

nlohmann::ordered_json budgets_json(const budgets& b) {
  nlohmann::ordered_json sizes;
  for (std::size_t i = 0; i < b.size(); ++i)
    sizes[fmt::format("{}_bytes", backing_names[i])] =
        b[i] ? nlohmann::ordered_json(*b[i]) : nullptr;
  return sizes;
}

std::vector<std::string> setting_commands(const trace_arguments& from, const budgets& b) {
  if (!describe_filters(from).empty()) return {};
  return for_each_backing(b, [](const char* backing, const std::string& budget) {
    return fmt::format("export CISTERN_BACKING={} CISTERN_BUDGET={}", backing, budget);
  });
}

std::vector<std::string> replay_commands(const trace_arguments& from, const budgets& b) {
  std::string words = shell_word((from.path.starts_with('-') ? "./" : "") + from.path);
  if (!from.kind.empty()) words += " --kind " + from.kind;
  if (!from.device.empty()) words += " --device-id " + shell_word(from.device);
  if (!from.stream.empty()) words += " --queue " + shell_word(from.stream);
  return for_each_backing(b, [&](const char* backing, const std::string& budget) {
    return fmt::format("cistern replay {} --simulate {} --budget {}", words, backing, budget);
  });
}

}  // namespace cistern::cli
