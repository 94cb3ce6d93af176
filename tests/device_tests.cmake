# The tests that need a SYCL device. They run on the one that CISTERN_DEVICE names, or the best.

add_executable(sycl_tests
  sycl/accessors_test.cpp sycl/buffer_test.cpp sycl/check_test.cpp sycl/main.cpp sycl/memory_test.cpp
  sycl/ordering_test.cpp sycl/queue_test.cpp sycl/transfer_property_test.cpp sycl/transfer_test.cpp)
add_executable(process_life programs/process_life.cpp)
add_library(plugin MODULE programs/plugin.cpp)
add_executable(compat_1_0 compat/1.0/uses_cpp.cpp)
foreach(target sycl_tests process_life plugin compat_1_0)
  cistern_sycl_target(${target})
  target_compile_options(${target} PRIVATE -O1 -UNDEBUG)
  target_link_libraries(${target} PRIVATE cistern GTest::gtest ${CMAKE_DL_LIBS})
endforeach()

# The suite runs once in each mode that the environment can select.
foreach(mode IN ITEMS "" CHECK=1 POOL=off BACKING=virtual)
  string(REGEX REPLACE "=.*" "" name "sycl_${mode}")
  string(REGEX REPLACE "_$" "" name "${name}")
  string(TOLOWER ${name} name)
  add_test(NAME ${name} COMMAND sycl_tests --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES RUN_SERIAL ON FAIL_REGULAR_EXPRESSION "leak of the [a-z]+ block of [0-9]+ bytes,")
  if(mode)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT CISTERN_${mode})
  endif()
endforeach()

function(cistern_c_test name source)
  add_executable(${name}_test ${source})
  cistern_target(${name}_test)
  target_link_libraries(${name}_test PRIVATE cistern ${ARGN})
  target_link_options(${name}_test PRIVATE LINKER:--allow-shlib-undefined)
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

cistern_c_test(c_api programs/c_api_test.c Threads::Threads)
cistern_c_test(compat_c compat/1.0/uses_c.c)
add_test(NAME compat_cpp COMMAND compat_1_0)
if(TARGET sundials)
  cistern_c_test(sundials_helper programs/sundials_test.c sundials)
endif()

if(TARGET cistern_router)
  add_executable(guest programs/guest.cpp)
  cistern_sycl_target(guest)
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

cistern_script_test(process_life scripts/process_test.sh)
cistern_script_test(set_up scripts/dev_test.sh)
if(TARGET MPI::MPI_C)
  cistern_script_test(heat_on_mpi scripts/mpi_test.sh)
endif()
if(TARGET cistern_program)
  cistern_script_test(command_line scripts/cli_test.sh)
  cistern_script_test(report scripts/report_test.sh)
  cistern_script_test(compat_command_line compat/1.0/uses_command_line.sh)
endif()
if(TARGET cistern_router)
  cistern_script_test(cistern_run scripts/run_test.sh)
endif()
if(TARGET cistern_program AND CISTERN_INSTALL)
  cistern_script_test(packaging scripts/package_test.sh)
  set_tests_properties(packaging PROPERTIES COST 1000)
endif()
