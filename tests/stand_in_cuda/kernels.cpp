// Modules and launches. It cannot run PTX, so it runs the C++ that Cistern's was compiled from.
#include <cistern/detail/kernel_bodies.hpp>

#include <cstring>
#include <list>
#include <thread>

#include "rig/kernel_bodies.hpp"
#include "stand_in_cuda/model.hpp"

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

namespace library = cistern::detail::kernels;
namespace tools = cistern::cli::kernels;

// Points a kernel's pointer at memory that the host can touch, for as long as this lives.
class on_host {
public:
  template <class T>
  on_host(T*& pointer, std::size_t bytes) : original_{reinterpret_cast<std::byte*>(pointer)} {
    std::span<std::byte> view = bytes_at(original_, bytes);
    if (view.size() != bytes) {  // it spans mappings
      copy_.resize(bytes + sizeof(library::word));
      copied_ = view =
          std::span{copy_}.subspan(core::address_of(pointer) % sizeof(library::word), bytes);
      move({view.data(), original_, bytes});
    }
    pointer = reinterpret_cast<T*>(view.data());
  }
  on_host(const on_host&) = delete;
  on_host& operator=(const on_host&) = delete;
  ~on_host() { move({original_, copied_.data(), copied_.size()}); }

private:
  std::byte* original_;
  std::vector<std::byte> copy_;
  std::span<std::byte> copied_;
};

void for_each_item(const auto& body) {
  for (std::size_t item = 0; item < body.items; ++item) body(item);
}

template <class Words>
void run(library::fill_words<Words> body) {
  const on_host to{body.to, body.bytes};
  for_each_item(body);
}

void run(const library::copy_range& body) { move(body.piece); }

void run(const library::copy_pieces& body) {
  for (const core::byte_copy& piece : std::span{body.table, body.count}) move(piece);
}

template <class Index>
void run(const library::copy_rows<Index>& body) {
  const std::size_t offset = body.first * body.width;
  std::vector<std::byte> rows(body.count * body.width);
  std::byte* next = rows.data();
  body.from.for_each_part(offset, rows.size(), [&](std::byte* part, std::size_t size) {
    move({std::exchange(next, next + size), part, size});
  });
  next = rows.data();
  body.to.for_each_part(offset, rows.size(), [&](std::byte* part, std::size_t size) {
    move({part, std::exchange(next, next + size), size});
  });
}

// A round takes a nanosecond.
clock::duration time_of(const tools::spin& body) { return std::chrono::nanoseconds{body.rounds}; }
clock::duration time_of(const auto& /*body*/) { return {}; }

void run(tools::spin body) {
  const on_host sink{body.sink, sizeof *body.sink};
  std::this_thread::sleep_for(time_of(body));
  *body.sink = 1;
}

void run(tools::add_one body) {
  const on_host sum{body.sum, body.items * sizeof(float)};
  const on_host temporary{body.temporary, body.items * sizeof(float)};
  for_each_item(body);
}

void run(tools::stamp body) {
  const on_host block{body.block, body.bytes};
  const on_host mismatch{body.mismatch, sizeof *body.mismatch};
  for_each_item(body);
}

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
