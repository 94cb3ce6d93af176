# The tests that need a device, but no SYCL of their own. They run on the one that CISTERN_DEVICE names, or the
# best, and then on the stand-in for NVIDIA's driver.

# cistern_device_test(NAME COMMAND...)
function(cistern_device_test name)
  if(NOT cistern_sycl STREQUAL none OR CISTERN_TEST_ON_DRIVER)
    add_test(NAME ${name} COMMAND ${ARGN})
  endif()
  cistern_stand_in_test(${name} ${ARGN})
endfunction()

function(cistern_stand_in_test name)
  if(TARGET stand_in_cuda)
    add_test(NAME ${name}_stand_in_cuda COMMAND ${ARGN})
    set_tests_properties(${name}_stand_in_cuda PROPERTIES ENVIRONMENT_MODIFICATION
      "LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:stand_in_cuda>;CISTERN_DEVICE=unset:")
  endif()
endfunction()

# cistern_set_for_each(NAME PROPERTY VALUE...): for the test on each of the two.
function(cistern_set_for_each name property)
  foreach(test ${name} ${name}_stand_in_cuda)
    if(TEST ${test})
      set_property(TEST ${test} APPEND PROPERTY ${property} ${ARGN})
    endif()
  endforeach()
endfunction()

function(cistern_c_program name source)
  add_executable(${name} ${source})
  cistern_target(${name})
  target_include_directories(${name} PRIVATE .)
  target_link_libraries(${name} PRIVATE cistern::c ${ARGN})
  target_link_options(${name} PRIVATE LINKER:--allow-shlib-undefined)
endfunction()

option(CISTERN_TEST_ON_DRIVER "Also run the tests that need an NVIDIA card and nvcc" OFF)
find_path(CISTERN_CUDA_INCLUDE_DIR cuda.h PATHS /usr/local/cuda PATH_SUFFIXES targets/x86_64-linux/include ../targets/x86_64-linux/include include)
if(CISTERN_CUDA_INCLUDE_DIR)
  add_subdirectory(stand_in_cuda)
elseif(CISTERN_REQUIRE_OPTIONAL)
  message(FATAL_ERROR "cuda.h was not found, and the stand-in driver needs it")
endif()

add_executable(conformance device/cuda_test.cpp device/features_test.cpp device/pools_test.cpp device/stand_in_test.cpp
  device/two_runtimes_test.cpp)
cistern_target(conformance)
target_compile_options(conformance PRIVATE -O0)
target_include_directories(conformance PRIVATE .)
target_link_libraries(conformance PRIVATE cistern_rig GTest::gtest_main)
add_dependencies(conformance cistern_tools)
cistern_device_test(conformance conformance --gtest_brief=1)
cistern_device_test(conformance_recorded conformance --gtest_brief=1 --gtest_filter=Pools.*)
cistern_set_for_each(conformance_recorded ENVIRONMENT "CISTERN_RECORD=${CMAKE_CURRENT_BINARY_DIR}/conformance-%p.csv")

if(NOT CISTERN_CUDA_PEERS)  # RMM cannot run on the stand-in
  cistern_stand_in_test(command_line bash "${CMAKE_CURRENT_SOURCE_DIR}/tools/driver_test.sh")
endif()
cistern_set_for_each(command_line ENVIRONMENT ${script_environment})

cistern_c_program(c_api_test api/c_api_test.c Threads::Threads)
cistern_device_test(c_api c_api_test)

if(TARGET sundials)
  cistern_c_program(sundials_helper_test adapters/sundials_test.c sundials)
  add_test(NAME sundials_helper COMMAND sundials_helper_test)
  cistern_stand_in_test(sundials_helper sundials_helper_test cuda)
  cistern_c_program(bench_sundials ../tools/bench/sundials.c sundials)
  target_compile_definitions(bench_sundials PRIVATE _POSIX_C_SOURCE=200809L)
endif()

find_library(CISTERN_CUDA_RUNTIME cudart HINTS "${CISTERN_CUDA_INCLUDE_DIR}/../lib")  # CCCL's headers name its errors
if(EXISTS "${CISTERN_CUDA_INCLUDE_DIR}/cccl/cuda/__memory_resource/any_resource.h"  # from CCCL 3.2
    AND CISTERN_CUDA_RUNTIME AND NOT CISTERN_SANITIZE)
  cistern_c_program(cccl_test adapters/cccl_test.cpp "${CISTERN_CUDA_RUNTIME}")
  target_include_directories(cccl_test SYSTEM PRIVATE "${CISTERN_CUDA_INCLUDE_DIR}" "${CISTERN_CUDA_INCLUDE_DIR}/cccl")
  target_compile_options(cccl_test PRIVATE -O0)
  set_target_properties(cccl_test PROPERTIES CXX_STANDARD 17)
  cistern_stand_in_test(cccl cccl_test)
endif()

if(CISTERN_TEST_ON_DRIVER)
  cistern_script_test(command_line_on_driver tools/driver_test.sh)
  enable_language(CUDA)
  find_package(rmm 26.06 CONFIG QUIET)
  add_executable(thrust_test adapters/thrust_test.cu)
  target_include_directories(thrust_test PRIVATE .)
  target_link_libraries(thrust_test PRIVATE cistern::c $<TARGET_NAME_IF_EXISTS:rmm::rmm>)
  add_test(NAME thrust COMMAND thrust_test)
endif()

if(TARGET cistern_fortran)
  add_executable(fortran_test bindings/fortran_test.f90)
  add_executable(bench_fortran ../tools/bench/fortran.f90)
  foreach(target fortran_test bench_fortran)
    cistern_fortran_target(${target})
    target_link_libraries(${target} PRIVATE cistern_fortran)
    target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  endforeach()
  cistern_stand_in_test(fortran fortran_test)
endif()

if(TARGET cistern_python)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  cistern_device_test(python "${Python_EXECUTABLE}" -B -m pytest -q -rs -p no:cacheprovider
    "${CMAKE_CURRENT_SOURCE_DIR}/bindings/python")
  cistern_set_for_each(python ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python" PYTHONDONTWRITEBYTECODE=1)
endif()
