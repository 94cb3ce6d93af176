# Finds the SYCL implementation, and sets:
#   cistern_sycl        dpcpp, adaptivecpp or none
#   cistern_sycl_flags  what DPC++ needs to compile and link SYCL
#   cistern_sycl_libdir where the SYCL runtime lies
#   cistern_libsycl_version  the major version of DPC++'s runtime

# Intel's compiler and the open one number their releases differently, but not their runtimes. This also tells
# whether the compiler takes -fsycl: CMake's own check of a flag fails if any other flag draws a warning.
file(WRITE "${PROJECT_BINARY_DIR}/sycl_version.cpp" "#include <sycl/version.hpp>\nlibsycl __LIBSYCL_MAJOR_VERSION\n")
execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -fsycl -fsycl-host-only -E "${PROJECT_BINARY_DIR}/sycl_version.cpp"
  OUTPUT_VARIABLE preprocessed ERROR_QUIET)
string(REGEX MATCH "\nlibsycl ([0-9]+)" found "${preprocessed}")
set(cistern_libsycl_version ${CMAKE_MATCH_1})

set(cistern_sycl ${CISTERN_SYCL})
if(cistern_sycl STREQUAL auto)
  if(found AND NOT COMMAND add_sycl_to_target AND NOT AdaptiveCpp_DIR AND NOT AdaptiveCpp_ROOT)
    set(cistern_sycl dpcpp)
  elseif(SKBUILD AND NOT AdaptiveCpp_DIR AND NOT AdaptiveCpp_ROOT)
    set(cistern_sycl none)
  else()
    set(cistern_sycl adaptivecpp)
  endif()
endif()

if(cistern_sycl STREQUAL dpcpp)
  separate_arguments(cistern_sycl_flags UNIX_COMMAND "-fsycl ${CISTERN_SYCL_FLAGS}")
  if(NOT cistern_libsycl_version GREATER_EQUAL 8)
    message(FATAL_ERROR "Cistern needs DPC++ 2025.0 or later, whose runtime is libsycl.so.8. "
      "${CMAKE_CXX_COMPILER} has version '${cistern_libsycl_version}' of it.")
  endif()
  # Activating a toolchain does not always put its runtime on the loader's path.
  cmake_path(GET CMAKE_CXX_COMPILER PARENT_PATH compiler_folder)
  find_library(CISTERN_SYCL_LIBRARY sycl HINTS "${compiler_folder}/../lib" NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH)
  if(CISTERN_SYCL_LIBRARY)
    cmake_path(GET CISTERN_SYCL_LIBRARY PARENT_PATH cistern_sycl_libdir)
  endif()
elseif(cistern_sycl STREQUAL adaptivecpp)
  if(NOT COMMAND add_sycl_to_target)
    find_package(AdaptiveCpp CONFIG QUIET)
    if(NOT AdaptiveCpp_FOUND)
      message(FATAL_ERROR "Cistern needs SYCL, but ${CMAKE_CXX_COMPILER} does not take -fsycl and AdaptiveCpp "
        "was not found. Set CMAKE_CXX_COMPILER to icpx or AdaptiveCpp_ROOT to its prefix, or use ./dev. "
        "For C, Fortran or Python on an NVIDIA card, -DCISTERN_SYCL=none is enough.")
    endif()
  endif()
  get_target_property(runtime AdaptiveCpp::acpp-rt LOCATION)
  cmake_path(GET runtime PARENT_PATH cistern_sycl_libdir)
  find_file(CISTERN_ACPP_CONFIG hipSYCL/common/config.hpp REQUIRED NO_DEFAULT_PATH
    PATHS "${cistern_sycl_libdir}/../include" PATH_SUFFIXES AdaptiveCpp)
  file(STRINGS "${CISTERN_ACPP_CONFIG}" lines REGEX "define ACPP_VERSION_M")
  string(REGEX MATCHALL "[0-9]+" acpp_version "${lines}")
  list(JOIN acpp_version . acpp_version)
  if(NOT acpp_version VERSION_GREATER_EQUAL 24.6)
    message(FATAL_ERROR "Cistern needs AdaptiveCpp 24.06 or later; ${runtime} is '${acpp_version}'.")
  endif()
elseif(NOT cistern_sycl STREQUAL none)
  message(FATAL_ERROR "CISTERN_SYCL is '${CISTERN_SYCL}'; it takes auto, dpcpp, adaptivecpp or none")
endif()

message(STATUS "Cistern: SYCL implementation: ${cistern_sycl}")
list(APPEND CMAKE_BUILD_RPATH ${cistern_sycl_libdir})
