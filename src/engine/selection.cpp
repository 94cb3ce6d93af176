#include "engine/selection.hpp"

#include <cistern/error.hpp>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "base/options.hpp"
#include "base/text.hpp"

namespace cistern::core {
namespace {

// In order of preference.
constexpr std::array<std::string_view, 3> types{"gpu", "accelerator", "cpu"};
constexpr std::array<std::string_view, 6> backends{"cuda",   "hip", "level_zero",
                                                   "opencl", "omp", "other"};

std::size_t position(std::span<const std::string_view> words, std::string_view word) {
  return static_cast<std::size_t>(std::ranges::find(words, word) - words.begin());
}

// Devices of one tier are equally good.
auto tier(machine devices, std::size_t i) {
  const candidate& c = devices[i];
  return std::tuple{!c.has_usm, c.runtime != devices.front().runtime, position(types, c.type),
                    c.type == "gpu" && c.integrated};
}

std::vector<std::size_t> ranked(machine devices) {
  std::vector<std::size_t> order(devices.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::pair{tier(devices, i), position(backends, devices[i].backend)};
  });
  return order;
}

// Without UUIDs, the n-th card of a name on one backend is the n-th of that name on another.
bool is_same_card(machine devices, std::size_t a, std::size_t b) {
  const candidate& x = devices[a];
  const candidate& y = devices[b];
  if ((x.backend == y.backend && x.runtime == y.runtime) || x.type != y.type) return false;
  if (!x.uuid.empty() && !y.uuid.empty()) return x.uuid == y.uuid;
  const auto ordinal = [&](std::size_t i) {
    return std::ranges::count_if(devices.first(i), [&](const candidate& c) {
      return c.backend == devices[i].backend && c.name == devices[i].name;
    });
  };
  return x.name == y.name && ordinal(a) == ordinal(b);
}

std::vector<std::size_t> without_duplicates(machine devices,
                                            const std::vector<std::size_t>& order) {
  std::vector<std::size_t> unique;
  for (const std::size_t i : order) {
    const auto is_twin = [&](std::size_t kept) { return is_same_card(devices, kept, i); };
    if (std::ranges::none_of(unique, is_twin)) unique.push_back(i);
  }
  return unique;
}

struct query {
  std::string type{};
  std::string backend{};
  std::string runtime{};
  std::string name{};
  std::optional<std::size_t> index{};
  std::optional<std::size_t> rank{};
  bool by_rank = false;
  bool libceed = false;

  [[nodiscard]] bool is_automatic() const {
    return type.empty() && backend.empty() && name.empty() && !index;
  }

  [[nodiscard]] bool matches(const candidate& c) const {
    return (type.empty() || type == c.type) && (backend.empty() || backend == c.backend) &&
           (runtime.empty() || runtime == c.runtime) &&
           folded(c.name).find(name) != std::string::npos;
  }
};

// Throws invalid_argument with the cause alone.
class query_parser {
public:
  static query parse(std::string_view resource) {
    query_parser p;
    const std::string text = folded(resource);
    if (text.empty()) throw invalid_argument{"the string is empty"};
    p.query_.libceed = text.starts_with('/');
    bool first = true;
    for (const std::string_view term : split(text, ':')) {
      if (!p.query_.libceed) {
        p.add_term(term);
      } else if (first) {
        p.add_libceed_root(term);
      } else {
        p.add_option(term);
      }
      first = false;
    }
    if (p.query_.by_rank && p.query_.index)
      throw invalid_argument{"it has both an index and a rank"};
    return p.query_;
  }

private:
  static void set(std::string& field, std::string_view value, std::string_view what) {
    if (!field.empty()) throw invalid_argument{fmt::format("it has more than one {}", what)};
    if (value.empty()) throw invalid_argument{fmt::format("its {} is empty", what)};
    field = value;
  }

  static void set(std::optional<std::size_t>& field, std::string_view value,
                  std::string_view what) {
    if (field) throw invalid_argument{fmt::format("it has more than one {}", what)};
    field = to_unsigned(value);
    if (!field)
      throw invalid_argument{fmt::format("the {} {} is not 0, 1, 2...", what, excerpt(value))};
  }

  void add_term(std::string_view term) {
    if (term == "levelzero" || term == "level-zero") term = "level_zero";
    if (term == "auto") return;
    if (term == "rank") {
      query_.by_rank = true;
    } else if (term.find('=') != std::string_view::npos) {
      add_option(term);
    } else if (position(types, term) < types.size()) {
      set(query_.type, term, "type");
    } else if (position(backends, term) < backends.size()) {
      set(query_.backend, term, "backend");
    } else if (term == "sycl" || term == "driver") {
      set(query_.runtime, term, "runtime");
    } else if (term.find_first_not_of("+-.0123456789") == std::string_view::npos) {
      set(query_.index, term, "index");
    } else {
      set(query_.name, term, "name");
    }
  }

  void add_option(std::string_view option) {
    const std::string_view key = option.substr(0, option.find('='));
    const std::string_view value = option.substr(std::min(key.size() + 1, option.size()));
    if (key == "device_id") {
      set(query_.index, value, "index");
    } else if (key == "rank" && !query_.libceed) {
      set(query_.rank, value, "rank");
      query_.by_rank = true;
    } else if (key == "name" && !query_.libceed) {
      set(query_.name, value, "name");
    } else {
      throw invalid_argument{fmt::format("{} is not an option; there is device_id{}", excerpt(key),
                                         query_.libceed ? "" : ", rank and name")};
    }
  }

  void add_libceed_root(std::string_view root) {
    const auto parts = split(root.substr(1), '/');
    if (parts.size() < 2 || (parts[0] != "gpu" && parts[0] != "cpu") || parts[1] != "sycl") {
      throw invalid_argument{"a path must start with /gpu/sycl or /cpu/sycl"};
    }
    query_.type = parts[0];
    query_.runtime = "sycl";
  }

  query query_;
};

choice resolve(const query& q, machine devices, const environment& env) {
  std::vector<std::size_t> found = ranked(devices);
  std::erase_if(found, [&](std::size_t i) { return !q.matches(devices[i]); });
  if (found.empty()) throw invalid_argument{"no device matches"};
  if (q.libceed) {
    std::ranges::sort(found);  // libCEED counts every listing, in the runtime's order
  } else {
    found = without_duplicates(devices, found);
  }

  std::size_t place = q.index.value_or(0);
  if (q.by_rank) {
    const auto best = tier(devices, found.front());
    std::erase_if(found, [&](std::size_t i) { return !q.libceed && tier(devices, i) != best; });
    place = (q.rank ? *q.rank : local_rank(env).value_or(0)) % found.size();
  }
  if (place >= found.size()) {
    throw invalid_argument{
        fmt::format("the index is {}, but the last that matches is {}", place, found.size() - 1)};
  }
  if (!devices[found[place]].has_usm) {
    throw invalid_argument{
        fmt::format("{} has no unified shared memory", devices[found[place]].name)};
  }
  return {found[place], q.by_rank};
}

}  // namespace

std::vector<listed_device> list_devices(machine devices) {
  std::vector<listed_device> list;
  std::map<std::string, std::size_t> counts;
  for (const std::size_t i : without_duplicates(devices, ranked(devices))) {
    list.push_back({i, fmt::format("{}:{}", devices[i].type, counts[devices[i].type]++)});
  }
  return list;
}

choice select_device(std::string_view resource, machine devices, std::optional<std::size_t> rank,
                     const environment& env) {
  std::string subject = excerpt(resource);
  try {
    query q = query_parser::parse(resource);
    if (q.rank) rank = q.rank;
    const bool by_rank = q.by_rank || rank.has_value();
    if (const auto preference = q.is_automatic() ? env(options::device.variable) : std::nullopt) {
      subject = fmt::format("CISTERN_DEVICE={}", excerpt(*preference));
      const std::string runtime = std::exchange(q, query_parser::parse(*preference)).runtime;
      if (!runtime.empty()) q.runtime = runtime;
    }
    if (rank) q.rank = rank;
    q.by_rank = !q.index && (q.by_rank || by_rank);
    return resolve(q, devices, env);
  } catch (const invalid_argument& cause) {
    fail_selection(fmt::format("cannot select {}: {}", subject, cause.what()), devices);
  }
}

bool can_select(std::string_view resource, machine devices, std::optional<std::size_t> rank) try {
  return !devices.empty() && (select_device(resource, devices, rank), true);
} catch (const device_not_found&) {
  return false;
}

void fail_selection(const std::string& problem, machine devices) {
  std::string message =
      problem + (devices.empty() ? ". There is no device." : ". The devices are:");
  for (const auto& [i, resource] : list_devices(devices)) {
    const candidate& c = devices[i];
    message +=
        fmt::format("\n  {}  {} ({}{}", resource, c.name, c.backend, c.has_usm ? ")" : ", no USM)");
  }
  throw device_not_found{message};
}

}  // namespace cistern::core
