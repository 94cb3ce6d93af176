# What the tests and examples use if it is there. The library needs none of it.

option(CISTERN_REQUIRE_OPTIONAL "Fail if SUNDIALS, Eigen or MPI is missing" OFF)
set(necessity QUIET)
if(CISTERN_REQUIRE_OPTIONAL)
  set(necessity REQUIRED)
endif()

find_package(MPI ${necessity} COMPONENTS C)
find_package(SUNDIALS CONFIG ${necessity})
if(cistern_sycl STREQUAL dpcpp)  # Eigen's SYCL code has not been made to work with AdaptiveCpp
  find_package(Eigen3 5.0...<5.1 CONFIG ${necessity})
endif()

foreach(package MPI SUNDIALS Eigen3)
  if(NOT ${package}_FOUND)
    message(STATUS "Cistern: without ${package}, its tests and examples are left out")
  endif()
endforeach()
