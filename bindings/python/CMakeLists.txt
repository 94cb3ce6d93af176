# The package `cistern`. In the build tree it lies in python/, with links to its sources.

if(NOT TARGET cistern_program)
  message(FATAL_ERROR "The Python package needs CISTERN_BUILD_TOOLS")
endif()
if(CMAKE_VERSION VERSION_LESS 3.26)
  message(FATAL_ERROR "The Python package needs CMake 3.26 or later, for the stable ABI. pip install . fetches one.")
endif()
cistern_require(Python::SABIModule python3-dev python Python 3.12 COMPONENTS Interpreter Development.Module Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind 2.10 CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "The Python package needs nanobind 2.10 or later. Install it with\n  ${Python_EXECUTABLE} -m pip install nanobind")
endif()

set(CISTERN_PYTHON_DESTINATION lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/cistern
  CACHE STRING "Where the package is installed: below the prefix, or absolute")
set(package "${PROJECT_BINARY_DIR}/python/cistern")

foreach(type statistics spill_statistics scope_statistics)
  list(TRANSFORM cistern_${type}_fields REPLACE ".* (.*)" "CISTERN_FIELD(\\1)" OUTPUT_VARIABLE fields)
  list(JOIN fields " " ${type})
endforeach()

nanobind_add_module(cistern_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS
  src/arguments.cpp src/array.cpp src/dlpack.cpp src/frameworks.cpp src/interpreter.cpp src/memory.cpp src/module.cpp
  src/pools.cpp src/shared_pages.cpp src/streams.cpp src/torch_pools.cpp)
cistern_target(cistern_python)
target_link_libraries(cistern_python PRIVATE cistern_engine cistern_internals)
target_compile_definitions(cistern_python PRIVATE "CISTERN_STATISTICS=${statistics}"
  "CISTERN_SPILL_STATISTICS=${spill_statistics}" "CISTERN_SCOPE_STATISTICS=${scope_statistics}")
set_target_properties(cistern_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY "${package}")
set_target_properties(nanobind-static-abi3 PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_dependencies(cistern_python cistern_program)

file(GLOB modules CONFIGURE_DEPENDS cistern/*.py cistern/*.pyi cistern/py.typed)
file(REMOVE_RECURSE "${package}")  # what an earlier configuration left could shadow the new
file(MAKE_DIRECTORY "${package}")
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK "${module}" "${package}/${name}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/cistern/torch_plugin" "${package}/torch_plugin" SYMBOLIC)
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include" "${package}/include" SYMBOLIC)  # for the plug-in

# The plug-in for PyTorch is compiled on the user's machine. These only check that it does compile.
find_path(CISTERN_TORCH_INCLUDE_DIR c10/xpu/XPUCachingAllocator.h)
find_path(CISTERN_CUDA_RUNTIME_INCLUDE_DIR cuda_runtime_api.h PATH_SUFFIXES ../targets/x86_64-linux/include)
if(CISTERN_BUILD_TESTS AND cistern_sycl STREQUAL dpcpp AND CISTERN_TORCH_INCLUDE_DIR AND CISTERN_CUDA_RUNTIME_INCLUDE_DIR)
  add_library(torch_plugin OBJECT cistern/torch_plugin/cuda.cpp cistern/torch_plugin/xpu.cpp)
  cistern_target(torch_plugin)
  set_target_properties(torch_plugin PROPERTIES UNITY_BUILD OFF)
  target_compile_options(torch_plugin PRIVATE -O0)
  target_compile_definitions(torch_plugin PRIVATE SYCL_DISABLE_FSYCL_SYCLHPP_WARNING)
  foreach(device cuda xpu)  # a PyTorch for the CPU lacks only these headers
    file(CONFIGURE OUTPUT torch/c10/${device}/impl/${device}_cmake_macros.h CONTENT "")
  endforeach()
  target_include_directories(torch_plugin SYSTEM PRIVATE "${CISTERN_TORCH_INCLUDE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}/torch"
    "${CISTERN_TORCH_INCLUDE_DIR}/torch/csrc/api/include" "${CISTERN_CUDA_RUNTIME_INCLUDE_DIR}")
elseif(CISTERN_BUILD_TESTS AND CISTERN_REQUIRE_OPTIONAL AND cistern_sycl STREQUAL dpcpp)
  message(FATAL_ERROR "The headers of PyTorch and CUDA were not found, and the check of the plug-in needs them")
endif()

# The package reads from this file where the program is.
file(CONFIGURE OUTPUT "${package}/program_path" CONTENT ../../bin/cistern)

if(CISTERN_INSTALL)
  cistern_installed_path(program "${CISTERN_PYTHON_DESTINATION}" "${CMAKE_INSTALL_BINDIR}/cistern" "")
  file(CONFIGURE OUTPUT program_path CONTENT "${program}")
  cistern_installed_path(libraries "${CISTERN_PYTHON_DESTINATION}" "${CMAKE_INSTALL_LIBDIR}" $ORIGIN/)
  set_target_properties(cistern_python PROPERTIES
    INSTALL_RPATH "${libraries};${CMAKE_INSTALL_RPATH};${cistern_sycl_libdir}")
  install(TARGETS cistern_python DESTINATION ${CISTERN_PYTHON_DESTINATION})
  install(FILES ${modules} "${CMAKE_CURRENT_BINARY_DIR}/program_path" DESTINATION ${CISTERN_PYTHON_DESTINATION})
  install(DIRECTORY cistern/torch_plugin DESTINATION ${CISTERN_PYTHON_DESTINATION})
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include" DESTINATION ${CISTERN_PYTHON_DESTINATION} FILES_MATCHING PATTERN *.h)
endif()
