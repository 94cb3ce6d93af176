cistern_require(GTest::gtest_main GTest)
include(scripts/results.cmake)

add_executable(core_tests pool/ordering_test.cpp transfer/staging_test.cpp)  # those that start threads
cistern_target(core_tests)
target_compile_options(core_tests PRIVATE -O0)
target_compile_definitions(core_tests PRIVATE CISTERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(core_tests PRIVATE .)
target_link_libraries(core_tests PRIVATE cistern_core GTest::gtest_main)
add_test(NAME core COMMAND core_tests --gtest_brief=1)

# The others have one thread, so TSan could find nothing in them.
if(CISTERN_SANITIZE STREQUAL thread)
  return()
endif()

target_sources(core_tests PRIVATE
  base/options_test.cpp heap/heap_test.cpp intercept/call_stack_test.cpp ipc/lease_test.cpp
  pool/fit_test.cpp pool/pressure_test.cpp pool/profile_test.cpp
  runtime/selection_test.cpp trace/formats_test.cpp trace/fuzz_test.cpp trace/trace_test.cpp)
target_link_libraries(core_tests PRIVATE cistern_reader)

add_executable(model_check model/model_check.cpp)
cistern_target(model_check)
target_link_libraries(model_check PRIVATE cistern_core)
set(operations 300000)
if(CISTERN_SANITIZE)  # it then asserts every invariant too, and is thirty times slower
  set(operations 50000)
endif()
add_test(NAME model_check COMMAND model_check ${operations})

if(NOT CISTERN_SANITIZE)
  get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
  add_test(NAME model_mutants COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/model/mutants.sh" 3)
  set_tests_properties(model_mutants PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};MUTANT_FLAGS=-idirafter ${fmt_headers}")
endif()

if(TARGET cistern)
  include(device_tests.cmake)
endif()
