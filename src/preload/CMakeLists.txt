set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cistern")

# The shim is loaded into every process that the program starts, so it brings no library with it.
add_library(cistern_preload MODULE shim.cpp)
cistern_target(cistern_preload)
target_link_libraries(cistern_preload PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(cistern_preload PRIVATE $<$<CXX_COMPILER_ID:IntelLLVM>:-no-intel-lib>)
target_link_options(cistern_preload PRIVATE
  -static-libstdc++ $<$<CXX_COMPILER_ID:IntelLLVM>:-no-intel-lib> LINKER:--exclude-libs,ALL LINKER:--as-needed LINKER:-z,defs)
set_target_properties(cistern_preload PROPERTIES SKIP_BUILD_RPATH ON)

# The library does not export its workarounds, so the router has its own copy.
add_library(cistern_router MODULE router.cpp ../runtime/portability.cpp ../runtime/retirement.cpp)
cistern_sycl_target(cistern_router)
target_link_libraries(cistern_router PRIVATE cistern)

add_dependencies(cistern_program cistern_preload cistern_router)
