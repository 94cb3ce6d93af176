cmake_minimum_required(VERSION 3.25)

file(STRINGS include/cistern/version.h version_lines REGEX "define CISTERN_VERSION_[A-Z]+ ")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(cistern VERSION ${version} LANGUAGES C CXX
  DESCRIPTION "The device, queue and memory layer for SYCL")

option(CISTERN_BUILD_TOOLS "Build the cistern program" ${PROJECT_IS_TOP_LEVEL})
option(CISTERN_BUILD_TESTS "Build the tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(CISTERN_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(CISTERN_WARNINGS_AS_ERRORS "Treat compiler warnings as errors" OFF)
set(CISTERN_SYCL auto CACHE STRING "auto, dpcpp, adaptivecpp, or none for the SYCL-free layers alone")
set(CISTERN_SYCL_FLAGS "" CACHE STRING "DPC++ flags that choose device targets, such as -fsycl-targets=...")
set(CISTERN_SANITIZE "" CACHE STRING "Sanitizers for a SYCL-free build, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_INSTALL_LIBDIR lib CACHE PATH "Where libraries are installed")
endif()
include(GNUInstallDirs)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The build tree is laid out like an installed one, so that the program finds its files in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR}")

find_package(Threads REQUIRED)
find_package(fmt 9 CONFIG REQUIRED)  # headers alone, and only to build
include(cmake/sycl.cmake)
include(cmake/targets.cmake)
add_subdirectory(src)
if(CISTERN_BUILD_TOOLS AND TARGET cistern)
  add_subdirectory(tools)
endif()

if(CISTERN_BUILD_TESTS)
  enable_testing()
  if(TARGET cistern)
    include(cmake/optional.cmake)
  endif()
  add_subdirectory(tests)
  if(TARGET cistern)
    add_subdirectory(examples)
  endif()
endif()

if(CISTERN_INSTALL AND TARGET cistern)
  include(cmake/install.cmake)
endif()
