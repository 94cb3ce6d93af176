cistern_require(GTest::gtest_main libgtest-dev gtest GTest)
include(scripts/results.cmake)

add_executable(core_tests engine/check_test.cpp engine/device_memory_test.cpp engine/transfer_test.cpp
  engine/crossing_test.cpp engine/scope_test.cpp engine/users_test.cpp pool/ordering_test.cpp
  transfer/staging_test.cpp)
cistern_target(core_tests)
target_compile_options(core_tests PRIVATE -O0)
target_compile_definitions(core_tests PRIVATE CISTERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_include_directories(core_tests PRIVATE .)
target_link_libraries(core_tests PRIVATE cistern_simulated GTest::gtest_main)
add_test(NAME core COMMAND core_tests --gtest_brief=1)

add_executable(model_check model/model_check.cpp)
cistern_target(model_check)
target_include_directories(model_check PRIVATE .)
target_link_libraries(model_check PRIVATE cistern_simulated)
set(operations 300000)
if(CISTERN_SANITIZE)  # it then asserts every invariant too, and is thirty times slower
  set(operations 50000)
endif()
add_test(NAME model_check COMMAND model_check ${operations})

# The others have one thread, so TSan could find nothing in them.
if(CISTERN_SANITIZE STREQUAL thread)
  return()
endif()

target_sources(core_tests PRIVATE
  base/options_test.cpp heap/heap_test.cpp intercept/call_stack_test.cpp ipc/lease_test.cpp
  pool/fit_test.cpp pool/pressure_test.cpp pool/profile_test.cpp
  runtime/selection_test.cpp trace/formats_test.cpp trace/fuzz_test.cpp trace/trace_test.cpp)
target_link_libraries(core_tests PRIVATE cistern_reader)

if(NOT CISTERN_SANITIZE)
  get_target_property(fmt_headers fmt::fmt-header-only INTERFACE_INCLUDE_DIRECTORIES)
  add_test(NAME model_mutants COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/model/mutants.sh" 2)
  set_tests_properties(model_mutants PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};MUTANT_FLAGS=-idirafter ${fmt_headers}")
endif()

# A script gets the folders of the build, and exits with 77 if it cannot run here.
set(script_environment "BUILD=${PROJECT_BINARY_DIR}" "BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  "LIB=${CMAKE_LIBRARY_OUTPUT_DIRECTORY}" "SYCL=${cistern_sycl}" "MPIEXEC=${MPIEXEC_EXECUTABLE}" "PYTHON=${Python_EXECUTABLE}")
function(cistern_script_test name script)
  add_test(NAME ${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${script_environment}")
endfunction()

if(TARGET cistern_program)
  cistern_script_test(released_traces trace/released_test.sh)
  include(device_tests.cmake)
  include(profilers/tests.cmake)
endif()
if(TARGET cistern_program AND cistern_sycl STREQUAL none)
  cistern_script_test(without_sycl tools/without_sycl_test.sh)
endif()
if(NOT cistern_sycl STREQUAL none)
  include(sycl_tests.cmake)
endif()
if(TARGET cistern_program AND cistern_sycl STREQUAL dpcpp)
  include(level_zero_tests.cmake)
endif()
