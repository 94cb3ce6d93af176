// The least N_Vector that CVODE with SPGMR needs, on memory from a SUNMemoryHelper. Packaged
// SUNDIALS ships no SYCL vector; its own would take the helper in the same way.
#pragma once

#include <sundials/sundials_memory.h>
#include <sundials/sundials_nvector.h>
#include <sycl/sycl.hpp>

#include <cmath>
#include <memory>
#include <stdexcept>

namespace device_vector {

using real = sunrealtype;

inline void require(int code) {
  if (code < 0) throw std::runtime_error{"SUNDIALS failed with code " + std::to_string(code)};
}

struct content {
  content(SUNMemoryHelper from, sycl::queue& q, std::size_t n)
      : helper{SUNMemoryHelper_Clone(from)}, queue{q}, length{n} {
    require(
        SUNMemoryHelper_Alloc(helper, &values, length * sizeof(real), SUNMEMTYPE_DEVICE, &queue));
  }
  content(const content&) = delete;
  content& operator=(const content&) = delete;
  ~content() {
    SUNMemoryHelper_Dealloc(helper, values, &queue);
    SUNMemoryHelper_Destroy(helper);
  }

  SUNMemoryHelper helper;
  sycl::queue& queue;
  std::size_t length;
  SUNMemory values = nullptr;
};

inline content& of(N_Vector v) { return *static_cast<content*>(v->content); }
inline real* data(N_Vector v) { return static_cast<real*>(of(v).values->ptr); }

// result[i] = f(i)
template <class Function>
void assign(N_Vector result, Function f) {
  of(result).queue.parallel_for(of(result).length,
                                [f, out = data(result)](sycl::id<1> i) { out[i] = f(i[0]); });
}

// Each reduction takes a temporary from the helper, which is what a pool makes cheap.
template <class Combine, class Function>
real reduce(N_Vector like, real identity, Combine combine, Function f) {
  const content total{of(like).helper, of(like).queue, 1};
  auto* const slot = static_cast<real*>(total.values->ptr);
  total.queue.single_task([=] { *slot = identity; });
  total.queue.parallel_for(sycl::range<1>{of(like).length}, sycl::reduction(slot, combine),
                           [f](sycl::id<1> i, auto& partial) { partial.combine(f(i[0])); });
  real result = 0;
  total.queue.memcpy(&result, slot, sizeof result).wait();
  return result;
}

inline N_Vector create(std::size_t length, SUNMemoryHelper helper, sycl::queue& q,
                       SUNContext context) {
  using index = std::size_t;
  N_Vector v = N_VNewEmpty(context);
  v->content = std::make_unique<content>(helper, q, length).release();
  auto& ops = *v->ops;
  ops.nvgetvectorid = [](N_Vector) { return SUNDIALS_NVEC_CUSTOM; };
  ops.nvgetlength = [](N_Vector x) { return static_cast<sunindextype>(of(x).length); };
  ops.nvclone = [](N_Vector x) {
    return create(of(x).length, of(x).helper, of(x).queue, x->sunctx);
  };
  ops.nvdestroy = [](N_Vector x) {
    std::default_delete<content>{}(&of(x));
    N_VFreeEmpty(x);
  };
  ops.nvlinearsum = [](real a, N_Vector x, real b, N_Vector y, N_Vector z) {
    assign(z, [=, xs = data(x), ys = data(y)](index i) { return a * xs[i] + b * ys[i]; });
  };
  ops.nvconst = [](real c, N_Vector z) { assign(z, [=](index) { return c; }); };
  ops.nvprod = [](N_Vector x, N_Vector y, N_Vector z) {
    assign(z, [xs = data(x), ys = data(y)](index i) { return xs[i] * ys[i]; });
  };
  ops.nvdiv = [](N_Vector x, N_Vector y, N_Vector z) {
    assign(z, [xs = data(x), ys = data(y)](index i) { return xs[i] / ys[i]; });
  };
  ops.nvscale = [](real c, N_Vector x, N_Vector z) {
    assign(z, [=, xs = data(x)](index i) { return c * xs[i]; });
  };
  ops.nvabs = [](N_Vector x, N_Vector z) {
    assign(z, [xs = data(x)](index i) { return sycl::fabs(xs[i]); });
  };
  ops.nvinv = [](N_Vector x, N_Vector z) {
    assign(z, [xs = data(x)](index i) { return 1 / xs[i]; });
  };
  ops.nvaddconst = [](N_Vector x, real c, N_Vector z) {
    assign(z, [=, xs = data(x)](index i) { return xs[i] + c; });
  };
  ops.nvdotprod = [](N_Vector x, N_Vector y) {
    return reduce(x, 0, sycl::plus<real>{},
                  [xs = data(x), ys = data(y)](index i) { return xs[i] * ys[i]; });
  };
  ops.nvmaxnorm = [](N_Vector x) {
    return reduce(x, 0, sycl::maximum<real>{},
                  [xs = data(x)](index i) { return sycl::fabs(xs[i]); });
  };
  ops.nvmin = [](N_Vector x) {
    return reduce(x, SUN_BIG_REAL, sycl::minimum<real>{},
                  [xs = data(x)](index i) { return xs[i]; });
  };
  ops.nvwrmsnorm = [](N_Vector x, N_Vector w) {
    const real squares = reduce(x, 0, sycl::plus<real>{}, [xs = data(x), ws = data(w)](index i) {
      return xs[i] * ws[i] * xs[i] * ws[i];
    });
    return std::sqrt(squares / static_cast<real>(of(x).length));
  };
  return v;
}

}  // namespace device_vector
