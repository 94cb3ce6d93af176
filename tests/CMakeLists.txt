find_package(GTest REQUIRED)

add_executable(core_tests
  core/call_stack_test.cpp core/fuzz_test.cpp core/heap_test.cpp core/ordering_test.cpp
  core/pressure_test.cpp core/selection_test.cpp core/staging_test.cpp core/trace_test.cpp)
cistern_target(core_tests)
set_target_properties(core_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(core_tests PRIVATE -O0)
target_compile_definitions(core_tests PRIVATE CISTERN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(core_tests PRIVATE cistern_reader GTest::gtest_main)
add_test(NAME core COMMAND core_tests --gtest_brief=1)

add_executable(model_check model/model_check.cpp)
cistern_target(model_check)
target_link_libraries(model_check PRIVATE cistern_core)
add_test(NAME model_check COMMAND model_check)
add_test(NAME model_mutants_apply COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/model/mutants.sh" --dry-run)

if(TARGET cistern)
  include(device_tests.cmake)
endif()
