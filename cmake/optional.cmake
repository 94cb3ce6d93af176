# What the tests and examples use if it is there. The library needs none of it.

option(CISTERN_REQUIRE_OPTIONAL "Fail if SUNDIALS, Eigen, mdspan, MPI or a Fortran compiler is missing" OFF)
set(necessity QUIET)
if(CISTERN_REQUIRE_OPTIONAL)
  set(necessity REQUIRED)
  if(CISTERN_BUILD_FORTRAN AND NOT TARGET cistern_fortran)
    message(FATAL_ERROR "No Fortran compiler was found; set FC")
  endif()
endif()

string(REPLACE QUIET "" required "${necessity}")

# C++20 has no mdspan of its own. Only the heat solver uses MPI, and it needs both.
find_path(MDSPAN_INCLUDE_DIR experimental/mdspan ${required})
if(MDSPAN_INCLUDE_DIR)
  set(mdspan_FOUND ON)
  include_directories(SYSTEM "$<$<COMPILE_LANGUAGE:CXX>:${MDSPAN_INCLUDE_DIR}>")
  find_package(MPI ${necessity} COMPONENTS C)
endif()

# SUNDIALS's own CMake package demands OpenMP, LAPACK and more, which is not needed here.
find_path(SUNDIALS_INCLUDE_DIR sundials/sundials_memory.h ${required})
find_library(SUNDIALS_CVODE_LIBRARY sundials_cvode ${required})
if(SUNDIALS_INCLUDE_DIR AND SUNDIALS_CVODE_LIBRARY)
  set(SUNDIALS_FOUND ON)
  add_library(sundials INTERFACE IMPORTED)
  target_include_directories(sundials INTERFACE "${SUNDIALS_INCLUDE_DIR}")
  target_link_libraries(sundials INTERFACE "${SUNDIALS_CVODE_LIBRARY}")
  cmake_path(GET SUNDIALS_CVODE_LIBRARY PARENT_PATH folder)
  find_library(SUNDIALS_CORE_LIBRARY sundials_core PATHS "${folder}" NO_DEFAULT_PATH)  # from 7.0 on
  find_library(SUNDIALS_ARKODE_LIBRARY sundials_arkode PATHS "${folder}" NO_DEFAULT_PATH)  # has the checkpoint store
  if(SUNDIALS_CORE_LIBRARY)
    target_link_libraries(sundials INTERFACE "${SUNDIALS_CORE_LIBRARY}" "${SUNDIALS_ARKODE_LIBRARY}")
  endif()
endif()

if(cistern_sycl STREQUAL dpcpp)  # Eigen's SYCL code has not been made to work with AdaptiveCpp
  find_package(Eigen3 5.0...<5.1 CONFIG ${necessity})
  find_package(Kokkos 4.6 CONFIG QUIET)
  find_package(AMReX CONFIG QUIET COMPONENTS SYCL)

  # For the stand-in driver. conda-forge has no headers, so they are never required.
  find_path(CISTERN_LEVEL_ZERO_INCLUDE_DIR zes_ddi.h PATHS /usr/include PATH_SUFFIXES level_zero)
  find_file(CISTERN_LEVEL_ZERO_LOADER libze_loader.so.1 HINTS "${cistern_sycl_libdir}" PATH_SUFFIXES lib)
endif()

foreach(package mdspan MPI SUNDIALS Eigen3)
  if(NOT ${package}_FOUND)
    message(STATUS "Cistern: without ${package}, its tests and examples are left out")
  endif()
endforeach()
