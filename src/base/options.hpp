// Every setting that the environment can change. The manual's table is checked against this one.
#pragma once

#include <cistern/error.hpp>

#include <array>
#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/size.hpp"
#include "base/text.hpp"

namespace cistern::core {

struct option_text {
  const char* name;
  const char* variable;
  const char* fallback;  // as a user would write it; empty for none
  const char* help;
};

template <class T>
struct option : option_text {
  T (*parse)(std::string_view text);  // throws invalid_argument

  // Errors name the variable.
  [[nodiscard]] T read(const environment& env = process_variable) const {
    try {
      return parse(env(variable).value_or(fallback));
    } catch (const invalid_argument& cause) {
      throw invalid_argument{fmt::format("{}: {}", variable, cause.what())};
    }
  }
};

namespace options {

std::string parse_text(std::string_view text);
bool parse_switch(std::string_view text);
std::size_t parse_count(std::string_view text);
std::string parse_budget_text(std::string_view text);  // checked; a share needs a device to resolve
bool parse_is_virtual(std::string_view text);

enum class context_choice : std::uint8_t { automatic, own, shared };
context_choice parse_context(std::string_view text);

// clang-format off
inline constexpr option<std::string> device{{"device", "CISTERN_DEVICE", "auto",
    "What the device `auto` means"}, parse_text};
inline constexpr option<context_choice> context{{"context", "CISTERN_CONTEXT", "auto",
    "Whether Cistern's queues have their `own` context, or the `shared` one of an ordinary queue"}, parse_context};
inline constexpr option<std::string> budget{{"budget", "CISTERN_BUDGET", "",
    "The most device and shared memory that all pools on a device may reserve"}, parse_budget_text};
inline constexpr option<bool> virtual_backing{{"backing", "CISTERN_BACKING", "slabs",
    "`slabs`, or `virtual`, which applies where the device has it"}, parse_is_virtual};
inline constexpr option<bool> caching{{"caching", "CISTERN_POOL", "on",
    "With `off`, every block is a driver allocation; frees stay ordered"}, parse_switch};
inline constexpr option<bool> check{{"check", "CISTERN_CHECK", "off",
    "Looks for overruns, writes after free and leaks"}, parse_switch};
inline constexpr option<std::string> check_log{{"check_log", "CISTERN_CHECK_LOG", "",
    "A file to which findings are also appended"}, parse_text};
inline constexpr option<std::string> record{{"record", "CISTERN_RECORD", "",
    "A file to which every allocation and free is written"}, parse_text};
inline constexpr option<std::size_t> copy_threads{{"threads", "CISTERN_COPY_THREADS", "0",
    "Threads that copy pageable memory; 0 is this process's share of the node"}, parse_count};
inline constexpr option<std::size_t> copy_pinned{{"pinned_bytes", "CISTERN_COPY_PINNED", "40MiB",
    "Pinned memory through which they copy, in each context"}, parse_size};
inline constexpr option<bool> peer_access{{"peer_access", "CISTERN_PEER_ACCESS", "on",
    "With `off`, copies between NVIDIA cards pass through the host even where there is a path"}, parse_switch};
inline constexpr option<bool> kernels{{"kernels", "CISTERN_KERNELS", "on",
    "With `off`, the library acts as if it had been built for another device"}, parse_switch};
// clang-format on

inline constexpr std::array<option_text, 12> all{
    device,    context, budget,       virtual_backing, caching,     check,
    check_log, record,  copy_threads, copy_pinned,     peer_access, kernels};

}  // namespace options
}  // namespace cistern::core
