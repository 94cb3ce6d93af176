# A user's project. It finds Cistern, unless CISTERN_GIT is set. Then it fetches Cistern, gives it its
# own fmt, and exports a library that links it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(CISTERN_GIT)
  find_path(fmt_headers fmt/format.h REQUIRED)
  file(COPY "${fmt_headers}/fmt" DESTINATION own_fmt)
  add_library(fmt INTERFACE)
  add_library(fmt::fmt ALIAS fmt)
  target_include_directories(fmt INTERFACE "${PROJECT_BINARY_DIR}/own_fmt")

  set(CISTERN_INSTALL ON)
  include(FetchContent)
  FetchContent_Declare(cistern GIT_REPOSITORY "${CISTERN_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(cistern)

  add_library(solver INTERFACE)
  target_link_libraries(solver INTERFACE cistern::cistern)
  install(TARGETS solver EXPORT solver)
  install(EXPORT solver FILE solver-targets.cmake DESTINATION lib/cmake/solver)
  install(FILES solver-config.cmake DESTINATION lib/cmake/solver)
  export(EXPORT solver)
else()
  find_package(cistern 1.0 REQUIRED)
endif()

add_executable(from_cpp from_cpp.cpp)
target_link_libraries(from_cpp PRIVATE cistern::cistern)
if(AdaptiveCpp_DIR)
  find_package(AdaptiveCpp REQUIRED)
  add_sycl_to_target(TARGET from_cpp)
endif()

add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE cistern::cistern)
