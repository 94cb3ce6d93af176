# The layers that need no SYCL.
add_library(cistern_core STATIC
  base/environment.cpp base/size.cpp base/text.cpp
  heap/free_lists.cpp heap/heap.cpp
  pool/backing.cpp pool/budget.cpp pool/exchange.cpp pool/lane.cpp pool/miss.cpp pool/pool.cpp
  pool/slab_backing.cpp pool/survey.cpp pool/timeline.cpp pool/trim.cpp pool/virtual_backing.cpp
  trace/csv.cpp trace/recorder.cpp trace/simulated_device.cpp trace/simulation.cpp
  runtime/selection.cpp
  transfer/crew.cpp transfer/staging.cpp transfer/streaming.cpp)
cistern_target(cistern_core)
target_link_libraries(cistern_core PUBLIC Threads::Threads)

if(CISTERN_BUILD_TOOLS OR CISTERN_BUILD_TESTS)
  find_package(ZLIB REQUIRED)
  add_library(cistern_reader STATIC trace/line_reader.cpp trace/reader.cpp trace/table.cpp)
  cistern_target(cistern_reader)
  target_link_libraries(cistern_reader PUBLIC cistern_core PRIVATE ZLIB::ZLIB)
endif()

if(cistern_sycl STREQUAL none)
  return()
endif()

add_library(cistern SHARED
  runtime/adoption.cpp runtime/checker.cpp runtime/device.cpp runtime/device_state.cpp
  runtime/error_log.cpp runtime/machine.cpp runtime/memory.cpp runtime/pool_state.cpp
  runtime/portability.cpp runtime/process.cpp runtime/queue.cpp runtime/queue_state.cpp runtime/retirement.cpp
  runtime/sycl_timeline.cpp runtime/usm_source.cpp
  transfer/batch.cpp transfer/box.cpp transfer/contiguous.cpp transfer/copy.cpp transfer/endpoint.cpp
  transfer/engine.cpp transfer/fill.cpp transfer/kernels.cpp transfer/packer.cpp
  containers/accessors.cpp containers/default_allocator.cpp containers/placement.cpp
  c_api/blocks.cpp c_api/boundary.cpp c_api/queues.cpp)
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
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cistern INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
if(cistern_sycl STREQUAL dpcpp)
  target_compile_options(cistern INTERFACE "$<$<COMPILE_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
  target_link_options(cistern INTERFACE "$<$<LINK_LANG_AND_ID:CXX,IntelLLVM,Clang>:${cistern_sycl_flags}>")
  if(cistern_sycl_libdir)
    target_link_options(cistern INTERFACE
      "$<BUILD_INTERFACE:LINKER:-rpath,${cistern_sycl_libdir},-rpath-link,${cistern_sycl_libdir}>")
  endif()
endif()

if(CISTERN_BUILD_TOOLS)
  add_subdirectory(cli)
  if(cistern_sycl STREQUAL dpcpp)
    add_subdirectory(preload)
  endif()
endif()
