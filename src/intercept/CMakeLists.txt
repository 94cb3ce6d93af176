set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cistern")

# The shim is loaded into every process that the program starts, so it brings no library with it.
add_library(cistern_preload MODULE shim.cpp shim_memory.cpp shim_native.cpp shim_transfers.cpp)
cistern_target(cistern_preload)
set(runtime libsycl)
if(-fpreview-breaking-changes IN_LIST cistern_sycl_flags)
  set(runtime libsycl-preview)
endif()
target_compile_definitions(cistern_preload PRIVATE CISTERN_RUNTIME="${runtime}.so.${cistern_libsycl_version}"
  CISTERN_PREVIEW_RUNTIME="libsycl-preview.so.${cistern_libsycl_version}")
target_link_libraries(cistern_preload PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(cistern_preload PRIVATE $<$<CXX_COMPILER_ID:IntelLLVM>:-no-intel-lib>)
target_link_options(cistern_preload PRIVATE
  -static-libstdc++ $<$<CXX_COMPILER_ID:IntelLLVM>:-no-intel-lib> LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,defs)
set_target_properties(cistern_preload PROPERTIES SKIP_BUILD_RPATH ON)

add_library(cistern_router MODULE router.cpp)
cistern_sycl_target(cistern_router)
target_link_libraries(cistern_router PRIVATE cistern cistern_internals)
add_custom_target(cistern_intercept DEPENDS cistern_preload cistern_router)

# The preview of the next ABI is a runtime of its own, so the SYCL library is built for it a second time.
if(EXISTS "${cistern_sycl_libdir}/libsycl-preview.so" AND runtime STREQUAL libsycl)
  add_library(cistern_router_preview MODULE router.cpp ${sycl_sources})
  cistern_sycl_target(cistern_router_preview)
  target_compile_options(cistern_router_preview PRIVATE -fpreview-breaking-changes -O1)
  target_link_options(cistern_router_preview PRIVATE -fpreview-breaking-changes
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/router.map")
  target_link_libraries(cistern_router_preview PRIVATE cistern_engine cistern_internals)
  set_target_properties(cistern_router_preview PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(cistern_intercept cistern_router_preview)
endif()
