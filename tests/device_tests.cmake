# The tests that need a SYCL device. They run on the one that CISTERN_DEVICE names, or the best.

add_executable(sycl_tests
  support/device_main.cpp api/accessors_test.cpp api/buffer_test.cpp api/conformance_test.cpp api/memory_test.cpp
  api/ownership_test.cpp debug/check_test.cpp order/reuse_test.cpp runtime/lifetime_test.cpp runtime/queue_test.cpp
  transfer/pageable_test.cpp transfer/property_test.cpp transfer/transfer_test.cpp)
add_executable(process_life runtime/process_life.cpp)
add_library(plugin MODULE runtime/plugin.cpp)
add_executable(compat_1_0 compat/1.0/uses_cpp.cpp)
add_executable(compat_1_1 compat/1.1/uses_cpp.cpp)
foreach(target sycl_tests process_life plugin compat_1_0 compat_1_1)
  cistern_sycl_target(${target})
  target_compile_options(${target} PRIVATE -O1 -UNDEBUG)
  target_include_directories(${target} PRIVATE .)
  target_link_libraries(${target} PRIVATE cistern GTest::gtest ${CMAKE_DL_LIBS})
endforeach()

# The suite runs once in each mode that the environment can select. The conformance tests choose
# their own, so they run with and without recording.
function(cistern_suite name filter)
  add_test(NAME ${name} COMMAND sycl_tests --gtest_brief=1 --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES RUN_SERIAL ON SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}"
    FAIL_REGULAR_EXPRESSION "leak of the [a-z]+ block of [0-9]+ bytes,")
endfunction()
cistern_suite(sycl *)
cistern_suite(sycl_recording *Conformance* "CISTERN_RECORD=${CMAKE_CURRENT_BINARY_DIR}/conformance.csv")
cistern_suite(sycl_check -*Conformance* CISTERN_CHECK=1)
cistern_suite(sycl_pool -*Conformance* CISTERN_POOL=off)
cistern_suite(sycl_backing -*Conformance* CISTERN_BACKING=virtual)

function(cistern_c_test name source)
  add_executable(${name}_test ${source})
  cistern_target(${name}_test)
  target_include_directories(${name}_test PRIVATE .)
  target_link_libraries(${name}_test PRIVATE cistern ${ARGN})
  target_link_options(${name}_test PRIVATE LINKER:--allow-shlib-undefined)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

cistern_c_test(c_api api/c_api_test.c Threads::Threads)
cistern_c_test(compat_c compat/1.0/uses_c.c)
add_test(NAME compat_cpp COMMAND compat_1_0)
add_test(NAME compat_cpp_1_1 COMMAND compat_1_1)
if(TARGET sundials)
  cistern_c_test(sundials_helper adapters/sundials_test.c sundials)
endif()

if(TARGET cistern_router)
  add_executable(guest intercept/guest.cpp)
  cistern_sycl_target(guest)
  target_include_directories(guest PRIVATE .)
endif()
if(TARGET cistern_router_preview)
  add_executable(guest_preview intercept/guest.cpp)
  cistern_sycl_target(guest_preview)
  target_include_directories(guest_preview PRIVATE .)
  target_compile_options(guest_preview PRIVATE -fpreview-breaking-changes)
  target_link_options(guest_preview PRIVATE -fpreview-breaking-changes)
  set_target_properties(guest_preview PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

# Every C and C++ example in the manual is compiled.
file(GLOB manual CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
add_custom_command(OUTPUT manual_examples.cpp
  COMMAND awk -v out=manual_examples.cpp -f "${CMAKE_CURRENT_SOURCE_DIR}/manual/extract.awk" ${manual}
  DEPENDS manual/extract.awk ${manual} VERBATIM)
if(TARGET Eigen3::Eigen AND TARGET sundials)
  add_library(manual_examples OBJECT manual_examples.cpp)
  cistern_sycl_target(manual_examples)
  set_target_properties(manual_examples PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(manual_examples PRIVATE manual)
  target_compile_options(manual_examples PRIVATE -O0 -Wno-unused-variable -Wno-unused-but-set-variable)
  target_link_libraries(manual_examples PRIVATE cistern Eigen3::Eigen sundials)
endif()

# A script gets the folders of the build, and exits with 77 if it cannot run here.
function(cistern_script_test name script)
  add_test(NAME ${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${script}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "BUILD=${PROJECT_BINARY_DIR};BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};LIB=${CMAKE_LIBRARY_OUTPUT_DIRECTORY};SYCL=${cistern_sycl};MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

cistern_script_test(process_life runtime/process_test.sh)
cistern_script_test(set_up tools/dev_test.sh)
if(TARGET MPI::MPI_C)
  cistern_script_test(heat_on_mpi runtime/mpi_test.sh)
endif()
if(TARGET cistern_program)
  cistern_script_test(command_line tools/cli_test.sh)
  cistern_script_test(fit_and_compare tools/fit_test.sh)
  cistern_script_test(compat_command_line_1_1 compat/1.1/uses_command_line.sh)
  cistern_script_test(report tools/report_test.sh)
  cistern_script_test(compat_command_line compat/1.0/uses_command_line.sh)
endif()
if(TARGET cistern_router)
  cistern_script_test(cistern_run intercept/run_test.sh)
endif()
if(TARGET cistern_program AND CISTERN_INSTALL)
  cistern_script_test(packaging consumer/package_test.sh)
  set_tests_properties(packaging PROPERTIES COST 1000)
endif()
