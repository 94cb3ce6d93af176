# A user's project. It fetches Cistern if CISTERN_GIT is set, and otherwise finds it.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES C CXX)

if(CISTERN_GIT)
  include(FetchContent)
  FetchContent_Declare(cistern GIT_REPOSITORY "${CISTERN_GIT}" GIT_TAG main)
  FetchContent_MakeAvailable(cistern)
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
