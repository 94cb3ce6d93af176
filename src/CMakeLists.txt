# The layers that need no SYCL.
add_library(cistern_core STATIC
  base/environment.cpp base/options.cpp base/size.cpp base/text.cpp
  heap/free_lists.cpp heap/heap.cpp
  order/timeline.cpp
  pool/backing.cpp pool/budget.cpp pool/free_space.cpp pool/growth.cpp pool/heap_set.cpp
  pool/live_blocks.cpp pool/miss.cpp pool/pool.cpp pool/queue_heap.cpp pool/release.cpp
  pool/spill/detachable_memory.cpp pool/spill/sleep.cpp pool/spill/spiller.cpp
  pool/slab/slab_backing.cpp pool/virtual/alias_table.cpp pool/virtual/virtual_backing.cpp
  trace/csv.cpp trace/fit.cpp trace/recorder.cpp trace/simulated_device.cpp trace/simulation.cpp
  backend/host_pages.cpp ipc/lease.cpp runtime/selection.cpp
  transfer/staging.cpp transfer/streaming.cpp transfer/thread_pool.cpp)
cistern_target(cistern_core)
target_link_libraries(cistern_core PUBLIC Threads::Threads fmt::fmt-header-only)

if(CISTERN_BUILD_TOOLS OR CISTERN_BUILD_TESTS)
  cistern_require(ZLIB::ZLIB ZLIB)
  cistern_require(nlohmann_json::nlohmann_json nlohmann_json CONFIG)
  file(GLOB reader_sources CONFIGURE_DEPENDS trace/read/*.cpp)
  add_library(cistern_reader STATIC EXCLUDE_FROM_ALL ${reader_sources})
  cistern_target(cistern_reader)
  target_link_libraries(cistern_reader PUBLIC cistern_core nlohmann_json::nlohmann_json PRIVATE ZLIB::ZLIB)
endif()

if(cistern_sycl STREQUAL none)
  return()
endif()

file(GLOB cistern_sources CONFIGURE_DEPENDS
  backend/common.cpp backend/${cistern_sycl}*.cpp runtime/*.cpp debug/*.cpp transfer/*.cpp graph/*.cpp ipc/*.cpp
  api/*.cpp api/c/*.cpp)
get_target_property(core_sources cistern_core SOURCES)
list(TRANSFORM core_sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
list(REMOVE_ITEM cistern_sources ${core_sources})

add_library(cistern SHARED ${cistern_sources})
add_library(cistern::cistern ALIAS cistern)
cistern_sycl_target(cistern)
target_link_libraries(cistern PRIVATE cistern_core ${CMAKE_DL_LIBS})
target_compile_options(cistern PRIVATE -fno-semantic-interposition)
target_link_options(cistern PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-Bsymbolic-functions LINKER:-z,nodelete)
set_target_properties(cistern PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/exports.map")

# What a user of the headers needs, and no more. C needs nothing.
target_include_directories(cistern INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/adapters/include>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cistern INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
if(cistern_sycl STREQUAL dpcpp)
  target_compile_options(cistern INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
  target_link_options(cistern INTERFACE "$<$<LINK_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
  if(cistern_sycl_libdir)
    target_link_options(cistern INTERFACE
      "$<BUILD_INTERFACE:LINKER:-rpath,${cistern_sycl_libdir},-rpath-link,${cistern_sycl_libdir}>")
  endif()
endif()

# The C interface and the adapters built on it, for a host that must stay with an older C++.
add_library(cistern_c INTERFACE)
add_library(cistern::c ALIAS cistern_c)
set_target_properties(cistern_c PROPERTIES EXPORT_NAME c)
target_include_directories(cistern_c INTERFACE $<TARGET_PROPERTY:cistern::cistern,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cistern_c INTERFACE $<LINK_ONLY:cistern::cistern>)

if(CISTERN_BUILD_TOOLS AND CISTERN_BUILD_PRELOAD AND cistern_sycl STREQUAL dpcpp)
  add_subdirectory(intercept)
endif()
