# The tests that run through Intel's real adapters and loader, on the stand-in for its driver.

if(NOT CISTERN_LEVEL_ZERO_INCLUDE_DIR OR NOT CISTERN_LEVEL_ZERO_LOADER)
  add_test(NAME stand_in_level_zero COMMAND sh -c "echo Level Zero headers and loader were not found; exit 77")
  set_tests_properties(stand_in_level_zero PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
add_subdirectory(stand_in_level_zero)
cmake_path(GET CISTERN_LEVEL_ZERO_LOADER PARENT_PATH loader_folder)

# DPC++ takes its first adapter for the cards before Xe2, and its second for the others.
set(max "STAND_IN_CARD=Max 1550")
# An event that the adapter releases too early is then overwritten.
set(max_poisoned ${max} UR_L0_DISABLE_EVENTS_CACHING=1 MALLOC_PERTURB_=165 GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
set(max_composite ${max} ZE_FLAT_DEVICE_HIERARCHY=COMPOSITE)
set(a770 "STAND_IN_CARD=Arc A770" STAND_IN_RELEASE=25.18 UR_L0_USE_IMMEDIATE_COMMANDLISTS=0)
set(b70 "STAND_IN_CARD=Arc Pro B70")
set(b70_26.05 ${b70} STAND_IN_RELEASE=26.05)
set(b70_26.09 ${b70} STAND_IN_RELEASE=26.09)
set(140v "STAND_IN_CARD=Arc 140V")

# cistern_level_zero_test(NAME ON MACHINE... COMMAND ARGUMENT... [ENVIRONMENT SETTING...])
#
# The validation layer's check of handles stays off: it takes every immediate command list for closed.
function(cistern_level_zero_test name)
  cmake_parse_arguments(PARSE_ARGV 1 the "" "" "ON;COMMAND;ENVIRONMENT")
  foreach(machine ${the_ON})
    set(test ${name}_stand_in_level_zero_${machine})
    add_test(NAME ${test} COMMAND ${the_COMMAND})
    set_property(TEST ${test} PROPERTY ENVIRONMENT ${${machine}} ${the_ENVIRONMENT}
      "ZE_ENABLE_ALT_DRIVERS=$<TARGET_FILE:stand_in_level_zero>" ZE_ENABLE_VALIDATION_LAYER=1
      ZE_ENABLE_PARAMETER_VALIDATION=1 ONEAPI_DEVICE_SELECTOR=level_zero:* CISTERN_DEVICE=level_zero SYCL_CACHE_PERSISTENT=0)
    set_property(TEST ${test} PROPERTY ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${loader_folder}")
  endforeach()
endfunction()

cistern_level_zero_test(conformance ON max max_poisoned a770 b70
  COMMAND conformance --gtest_brief=1 --gtest_filter=Pools.*:Features.*)
cistern_level_zero_test(sharing ON b70_26.05 b70_26.09 COMMAND conformance --gtest_filter=*AnExportedBlock)
cistern_level_zero_test(c_api ON max b70 COMMAND c_api_test)

cistern_level_zero_test(sycl ON max b70
  COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/stand_in_level_zero/sycl_test.sh" ENVIRONMENT ${script_environment})

add_executable(level_zero_test device/level_zero_test.cpp)
cistern_target(level_zero_test)
target_compile_options(level_zero_test PRIVATE -O0)
target_include_directories(level_zero_test PRIVATE .)
target_link_libraries(level_zero_test PRIVATE cistern_rig stand_in_level_zero GTest::gtest_main)
add_dependencies(level_zero_test cistern_tools)
cistern_level_zero_test(reports ON max max_composite a770 b70 140v COMMAND level_zero_test --gtest_brief=1)

cistern_level_zero_test(doctor ON max_composite max_poisoned a770 b70
  COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/tools/level_zero_test.sh" ENVIRONMENT ${script_environment})
if(TARGET cistern_router)
  cistern_level_zero_test(cistern_run ON max_composite a770 b70
    COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/intercept/level_zero_test.sh" ENVIRONMENT ${script_environment})
endif()
if(TARGET cistern_python)
  cistern_level_zero_test(python ON max b70
    COMMAND "${Python_EXECUTABLE}" -B -m pytest -q -rs -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/bindings/python"
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python" PYTHONDONTWRITEBYTECODE=1)
endif()
