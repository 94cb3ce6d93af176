/// @file
/// The definitions that let unpatched Eigen 5.0 compile its SYCL Tensor code with a current
/// compiler. <cistern/eigen.hpp> includes this; include it yourself only to use Eigen's own device.
#pragma once

#ifndef EIGEN_USE_SYCL
/// Turns on Eigen's SYCL code.
#define EIGEN_USE_SYCL
#endif

/// @cond
// Eigen's list of devices and its packet types use interfaces that SYCL 2020 removed.
#define EIGEN_SYCL_USE_DEFAULT_SELECTOR
#define EIGEN_DONT_VECTORIZE_SYCL

// Its convolution does not compile, and is left out through its include guard.
#define EIGEN_CXX11_TENSOR_TENSOR_CONVOLUTION_SYCL_H

// It includes this deprecated header, whose warning a user could do nothing about.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wcpp"
#include <CL/sycl.hpp>
#pragma GCC diagnostic pop

// A misspelling in its contraction.
#define constxpr constexpr
/// @endcond
