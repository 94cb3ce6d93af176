# A parent project may have built a dependency itself. Cistern then uses the parent's target.

# cistern_require(TARGET DEBIAN_NAME CONDA_NAME PACKAGE [ARGUMENT...])
macro(cistern_require target debian conda package)
  if(NOT TARGET ${target})
    find_package(${package} ${ARGN} QUIET)
  endif()
  if(NOT TARGET ${target})
    string(REGEX MATCH "^[0-9.]+" least "${ARGN}")
    if(least)
      set(least " ${least} or later")
    endif()
    message(FATAL_ERROR "Cistern needs ${package}${least} to build, and CMake did not find it. Install it with one of\n"
      "  apt install ${debian}\n  conda install -c conda-forge ${conda}\n"
      "or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
endmacro()

find_package(Threads REQUIRED)

# Cistern needs only fmt's headers, and only to build. A parent's compiled fmt has them too.
foreach(compiled fmt::fmt fmt)
  if(TARGET ${compiled} AND NOT TARGET fmt::fmt-header-only)
    add_library(fmt::fmt-header-only INTERFACE IMPORTED)
    target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY=1)
    target_include_directories(fmt::fmt-header-only INTERFACE
      $<TARGET_PROPERTY:${compiled},INTERFACE_INCLUDE_DIRECTORIES>)
  endif()
endforeach()
cistern_require(fmt::fmt-header-only libfmt-dev fmt fmt 9 CONFIG)

# The interfaces to NVIDIA's and Intel's profilers. Both are compiled in, and load nothing unless a profiler asks.
find_path(CISTERN_NVTX_INCLUDE_DIR nvtx3/nvToolsExt.h HINTS ENV CUDA_HOME ENV CUDA_PATH
  PATH_SUFFIXES include ../targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include)
find_package(ittapi CONFIG QUIET)
if(NOT CISTERN_NVTX_INCLUDE_DIR OR NOT TARGET ittapi::ittnotify)
  set(severity STATUS)
  if(CISTERN_REQUIRE_OPTIONAL)
    set(severity FATAL_ERROR)
  endif()
  message(${severity} "Cistern: ranges show in NVIDIA's profilers only with NVTX (${CISTERN_NVTX_INCLUDE_DIR}), "
    "and in Intel's only with ITT (${ittapi_DIR})")
endif()
