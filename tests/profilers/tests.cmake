# The ranges that profilers see. It needs the functions of device_tests.cmake.

if(NOT CISTERN_NVTX_INCLUDE_DIR OR NOT TARGET ittapi::ittnotify OR CISTERN_SANITIZE)
  return()
endif()

add_library(collector MODULE profilers/collector.cpp)
cistern_target(collector)
target_compile_options(collector PRIVATE -O0)
target_include_directories(collector SYSTEM PRIVATE "${CISTERN_NVTX_INCLUDE_DIR}"
  $<TARGET_PROPERTY:ittapi::ittnotify,INTERFACE_INCLUDE_DIRECTORIES>)

cistern_c_program(phases profilers/phases.c)
cistern_device_test(profilers bash "${CMAKE_CURRENT_LIST_DIR}/ranges_test.sh" $<TARGET_FILE:phases> $<TARGET_FILE:collector>)
cistern_set_for_each(profilers ENVIRONMENT ${script_environment})
