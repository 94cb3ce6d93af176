// Modules and launches. It knows a kernel of Cistern's by the type of its body, which SYCL puts in
// the kernel's name. At any other, it ends the process with the status of a skipped test.
#include <cxxabi.h>

#include <bit>
#include <cstring>

#include "stand_in_level_zero/model.hpp"

struct _ze_kernel_handle_t {  // NOLINT(bugprone-reserved-identifier)
  std::string name;
  std::vector<std::byte> last_argument{};
  std::uint32_t last_index = 0;
};

namespace stand_in {
namespace {

std::string demangled(const char* name) {
  const std::unique_ptr<char, void (*)(void*)> text{
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free};
  return text ? text.get() : name;
}

// The body is the last argument. Before it may come the range that the runtime has rounded up.
template <class... Bodies>
void find_body(const _ze_kernel_handle_t& kernel, std::optional<operation>& found,
               const std::variant<Bodies...>* /*all*/) {
  const auto take_if_named = [&]<class Body>(const Body* /*type*/) {
    static const std::string name = demangled(typeid(Body).name());
    if (kernel.name.find(name) == std::string::npos) return;
    std::array<std::byte, sizeof(Body)> bytes{};
    require(kernel.last_argument.size() == bytes.size());
    std::ranges::copy(kernel.last_argument, bytes.begin());
    const auto body = std::bit_cast<Body>(bytes);
    found = {[body] { run(body); }, time_of(body)};
  };
  (take_if_named(static_cast<const Bodies*>(nullptr)), ...);
}

}  // namespace

void launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, ze_event_handle_t signal,
            std::uint32_t wait_count, const ze_event_handle_t* waits) {
  std::optional<operation> found;
  if (kernel->name.find("submit_empty_kernel") != std::string::npos) found = {[] {}};
  find_body(*kernel, found, static_cast<const library::any*>(nullptr));
  find_body(*kernel, found, static_cast<const tools::any*>(nullptr));
  if (found) return append(list, *found, signal, wait_count, waits);
  core::warn("stand-in driver: it runs only Cistern's own kernels, and not " + kernel->name);
  std::_Exit(77);
}

}  // namespace stand_in

using namespace stand_in;

STAND_IN_TABLE(zeGetModuleProcAddrTable, ze_module_dditable_t) {
  define(table->pfnCreate, [](auto, auto, auto, auto* made, auto* log) {
    make_handle(made);
    if (log != nullptr) make_handle(log);
  });
  define(table->pfnDestroy, do_nothing);
  define(table->pfnGetProperties, [](auto, auto* p) { p->flags = 0; });
}

STAND_IN_TABLE(zeGetModuleBuildLogProcAddrTable, ze_module_build_log_dditable_t) {
  define(table->pfnDestroy, do_nothing);
}

STAND_IN_TABLE(zeGetKernelProcAddrTable, ze_kernel_dditable_t) {
  define(table->pfnCreate, [](auto, auto* options, auto* made) {
    *made = new _ze_kernel_handle_t{demangled(options->pKernelName)};
  });
  define(table->pfnDestroy, [](auto kernel) { delete kernel; });
  define(table->pfnSetArgumentValue, [](auto kernel, auto index, auto size, const void* value) {
    if (index < kernel->last_index || value == nullptr) return;
    kernel->last_index = index;
    kernel->last_argument.resize(size);
    std::memcpy(kernel->last_argument.data(), value, size);
  });
  define(table->pfnSuggestGroupSize,
         [](auto, auto, auto, auto, auto* x, auto* y, auto* z) { *x = *y = *z = 1; });
  define(table->pfnSetGroupSize, do_nothing);
  define(table->pfnSetIndirectAccess, do_nothing);
  define(table->pfnGetProperties, [](auto, auto* p) { p->numKernelArgs = 64; });
}

STAND_IN_TABLE(zeGetKernelExpProcAddrTable, ze_kernel_exp_dditable_t) {
  define(table->pfnSetGlobalOffsetExp,
         [](auto, auto x, auto y, auto z) { require(x + y + z == 0); });
}
