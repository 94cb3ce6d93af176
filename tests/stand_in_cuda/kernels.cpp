// Modules and launches. It cannot run PTX, so it runs the C++ that Cistern's was compiled from.
#include <list>

#include "stand_in_cuda/model.hpp"
#include "support/kernels_on_host.hpp"

struct CUmod_st {
  std::string ptx;
  std::list<CUfunc_st> functions;
};

struct CUfunc_st {
  CUctx_st& card;
  std::function<void(const void* body, std::size_t threads, CUstream stream)> launch;
};

namespace stand_in {
namespace {

// The module must have an entry point of that name, whose parameter is of the body's size.
template <class... Bodies>
void find_function(CUmod_st& module, std::string_view name,
                   const std::variant<Bodies...>* /*all*/) {
  const auto add_if_named = [&]<class Body>(const Body* /*type*/) {
    if (name != Body::name) return;
    require(
        module.ptx.find(fmt::format(".b8 {}_param_0[{}]", name, sizeof(Body))) != std::string::npos,
        CUDA_ERROR_NOT_FOUND);
    module.functions.push_back(
        {current_card(), [](const void* given, std::size_t threads, CUstream stream) {
           const Body body = *static_cast<const Body*>(given);
           require(threads >= body.items);
           submit(stream, [body] { run(body); }, time_of(body));
         }});
  };
  (add_if_named(static_cast<const Bodies*>(nullptr)), ...);
}

}  // namespace
}  // namespace stand_in

using namespace stand_in;

CUresult cuModuleLoadData(CUmodule* made, const void* image) {
  static auto* const modules = new std::list<CUmod_st>;
  return call(__func__, [&] {
    current_card();
    require_safe_beside_captures();
    require(std::getenv("CUDA_DISABLE_PTX_JIT") == nullptr, CUDA_ERROR_JIT_COMPILATION_DISABLED);
    *made = &modules->emplace_back(static_cast<const char*>(image));
  });
}

CUresult cuModuleGetFunction(CUfunction* found, CUmodule module, const char* name) {
  return call(__func__, [&] {
    const std::size_t before = module->functions.size();
    find_function(*module, name, static_cast<const library::any*>(nullptr));
    find_function(*module, name, static_cast<const tools::any*>(nullptr));
    require(module->functions.size() != before, CUDA_ERROR_NOT_FOUND);
    *found = &module->functions.back();
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned /*shared*/,
                        CUstream stream, void** parameters, void** /*extra*/) {
  return call(__func__, [&] {
    require(grid_x != 0 && block_x != 0 && block_x <= 1024 &&
            grid_y * grid_z * block_y * block_z == 1);
    require(&function->card == &current_card(), CUDA_ERROR_INVALID_HANDLE);
    function->launch(parameters[0], std::size_t{grid_x} * block_x, stream);
  });
}
