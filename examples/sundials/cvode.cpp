// CVODE solves a stiff system on device vectors that it allocates through Cistern's helper:
//   y' = -k (y - cos t) - sin t, y(0) = 2, whose answer is cos t + exp(-k t), for k from 1 to
//   100,000.
#include <cistern/sundials.h>
#include <cvode/cvode.h>
#include <sunlinsol/sunlinsol_spgmr.h>
#include <cistern/cistern.hpp>

#include <iostream>

#include "device_vector.hpp"

namespace {

using namespace device_vector;

constexpr std::size_t equations = 1000;
constexpr real rate(std::size_t i) { return 1 + 100 * static_cast<real>(i); }

int derivative(real t, N_Vector y, N_Vector result, void* /*user*/) {
  assign(result, [ys = data(y), cosine = std::cos(t), sine = std::sin(t)](std::size_t i) {
    return -rate(i) * (ys[i] - cosine) - sine;
  });
  return 0;
}

int precondition(real /*t*/, N_Vector /*y*/, N_Vector /*f*/, N_Vector r, N_Vector result,
                 real gamma, real /*delta*/, int /*side*/, void* /*user*/) {
  assign(result, [rs = data(r), gamma](std::size_t i) { return rs[i] / (1 + gamma * rate(i)); });
  return 0;
}

// Returns the largest error at t = 1.
real solve(SUNMemoryHelper helper, sycl::queue& q, SUNContext context) {
  N_Vector y = create(equations, helper, q, context);
  N_VConst(2, y);
  void* solver = CVodeCreate(CV_BDF, context);
  SUNLinearSolver linear = SUNLinSol_SPGMR(y, SUN_PREC_LEFT, 0, context);
  real t = 0;
  require(CVodeInit(solver, derivative, t, y));
  require(CVodeSStolerances(solver, 1e-7, 1e-9));
  require(CVodeSetLinearSolver(solver, linear, nullptr));
  require(CVodeSetPreconditioner(solver, nullptr, precondition));
  require(CVodeSetMaxNumSteps(solver, 5000));
  require(CVode(solver, 1, y, &t, CV_NORMAL));

  std::vector<real> found(equations);
  cistern::copy(q, cistern::view<real>{data(y), equations}, found);
  CVodeFree(&solver);
  SUNLinSolFree(linear);
  N_VDestroy(y);

  real error = 0;
  for (std::size_t i = 0; i < equations; ++i) {
    const real difference = std::abs(found[i] - std::cos(t) - std::exp(-rate(i) * t));
    if (!(difference <= error)) error = difference;  // so that a NaN is kept
  }
  return error;
}

}  // namespace

int main() {
  const cistern::queue q{cistern::device{}};
  const cistern::pool pool = cistern::default_pool(q);
  SUNContext context = nullptr;
  require(SUNContext_Create({}, &context));
  SUNMemoryHelper helper = SUNMemoryHelper_Cistern(&q.sycl_queue(), context);

  const real first_error = solve(helper, q.sycl_queue(), context);
  const cistern::statistics first = pool.stats();
  const real second_error = solve(helper, q.sycl_queue(), context);
  const cistern::statistics second = pool.stats();
  SUNMemoryHelper_Destroy(helper);
  SUNContext_Free(&context);

  const std::uint64_t driver_calls = second.driver_calls() - first.driver_calls();
  std::cout << "largest error " << second_error << "\nthe second solve made "
            << second.allocations - first.allocations << " allocations and " << driver_calls
            << " driver calls, and left " << second.live_blocks << " blocks live\n";
  return first_error < 1e-4 && second_error < 1e-4 && driver_calls == 0 && second.live_blocks == 0
             ? 0
             : 1;
}
