function(cistern_shared_library target name)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition -fno-plt)
  target_link_options(${target} PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
endfunction()

# ---- libcistern: the engine and the C interface, with no SYCL

# What the other parts of Cistern need in order to include its headers.
add_library(cistern_internals INTERFACE)
target_link_libraries(cistern_internals INTERFACE Threads::Threads fmt::fmt-header-only ${CMAKE_DL_LIBS})

# The lowest layer. The launcher and its preloaded library take it without the rest.
file(GLOB base_sources CONFIGURE_DEPENDS base/*.cpp)
add_library(cistern_base OBJECT ${base_sources})
target_link_libraries(cistern_base PUBLIC cistern_internals)

# The other layers below the engine. They compile beside it.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS heap/*.cpp order/*.cpp pool/*.cpp device/*.cpp
  devices/cuda/*.cpp)
file(GLOB trace_sources CONFIGURE_DEPENDS trace/*.cpp)
add_library(cistern_core OBJECT ${core_sources} devices/simulated/driver.cpp ${trace_sources})

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS engine/*.cpp api/c/*.cpp)
add_library(cistern_engine SHARED ${engine_sources} $<TARGET_OBJECTS:cistern_base> $<TARGET_OBJECTS:cistern_core>)
cistern_shared_library(cistern_engine cistern)
foreach(target cistern_base cistern_core cistern_engine)
  cistern_target(${target})
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cistern_internals>)
  set_target_properties(${target} PROPERTIES CXX_VISIBILITY_PRESET default)
endforeach()
set_target_properties(cistern_engine PROPERTIES EXPORT_NAME engine)
target_compile_definitions(cistern_engine PRIVATE "CISTERN_STATUS_NAMES=${cistern_status_names_in_c}")
target_include_directories(cistern_engine INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/adapters/include>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

if(CISTERN_NVTX_INCLUDE_DIR)
  target_compile_definitions(cistern_engine PRIVATE CISTERN_HAS_NVTX)
  target_include_directories(cistern_engine SYSTEM PRIVATE "${CISTERN_NVTX_INCLUDE_DIR}")
endif()
if(TARGET ittapi::ittnotify)
  target_compile_definitions(cistern_engine PRIVATE CISTERN_HAS_ITT)
  target_link_libraries(cistern_engine PRIVATE $<BUILD_INTERFACE:ittapi::ittnotify>)
endif()
# ITT's header defines macros with common names.
set_source_files_properties(engine/debug/profiler_range.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(CISTERN_BUILD_TOOLS OR CISTERN_BUILD_TESTS)
  cistern_require(ZLIB::ZLIB zlib1g-dev zlib ZLIB)
  cistern_require(nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann_json nlohmann_json CONFIG)
  file(GLOB reader_sources CONFIGURE_DEPENDS trace/read/*.cpp)
  add_library(cistern_reader STATIC EXCLUDE_FROM_ALL ${reader_sources})
  cistern_target(cistern_reader)
  target_link_libraries(cistern_reader PUBLIC cistern_engine cistern_internals nlohmann_json::nlohmann_json PRIVATE ZLIB::ZLIB)
endif()

if(CISTERN_BUILD_TESTS)
  add_library(cistern_simulated STATIC devices/simulated/device.cpp devices/simulated/memory.cpp
    devices/simulated/scheduler.cpp devices/simulated/stream.cpp)
  cistern_target(cistern_simulated)
  target_link_libraries(cistern_simulated PUBLIC cistern_engine cistern_internals)
endif()

# The C interface and the adapters built on it, for C and for a host that must stay with an older C++.
add_library(cistern_c INTERFACE)
add_library(cistern::c ALIAS cistern_c)
set_target_properties(cistern_c PROPERTIES EXPORT_NAME c)
target_link_libraries(cistern_c INTERFACE cistern_engine)

if(cistern_sycl STREQUAL none)
  add_library(cistern INTERFACE)
  add_library(cistern::cistern ALIAS cistern)
  target_link_libraries(cistern INTERFACE cistern_c)
  return()
endif()

# ---- libcistern_sycl: the SYCL device and the C++ interface

file(GLOB sycl_sources CONFIGURE_DEPENDS devices/sycl/*.cpp api/cpp/*.cpp)
list(FILTER sycl_sources EXCLUDE REGEX "/(dpcpp|adaptivecpp)[a-z_]*.cpp$")
file(GLOB implementation CONFIGURE_DEPENDS devices/sycl/${cistern_sycl}*.cpp)
list(APPEND sycl_sources ${implementation})

add_library(cistern SHARED ${sycl_sources})
add_library(cistern::cistern ALIAS cistern)
cistern_sycl_target(cistern)
cistern_shared_library(cistern cistern_sycl)
target_link_libraries(cistern PUBLIC cistern_engine PRIVATE $<BUILD_INTERFACE:cistern_internals>)
add_dependencies(cistern_c cistern)  # which it loads

# What a user of the C++ headers needs, and no more.
target_compile_features(cistern INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
if(cistern_sycl STREQUAL dpcpp)
  target_compile_options(cistern INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
  foreach(target cistern cistern_c)
    target_link_options(${target} INTERFACE "$<$<LINK_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
    if(cistern_sycl_libdir)
      target_link_options(${target} INTERFACE
        "$<BUILD_INTERFACE:LINKER:-rpath,${cistern_sycl_libdir},-rpath-link,${cistern_sycl_libdir}>")
    endif()
  endforeach()
endif()

if(CISTERN_BUILD_TOOLS AND CISTERN_BUILD_PRELOAD AND cistern_sycl STREQUAL dpcpp)
  add_subdirectory(intercept)
endif()
