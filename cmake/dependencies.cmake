# A parent project may have built a dependency itself. Cistern then uses the parent's target.

# cistern_require(TARGET PACKAGE [ARGUMENT...])
macro(cistern_require target)
  if(NOT TARGET ${target})
    find_package(${ARGN} REQUIRED)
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
cistern_require(fmt::fmt-header-only fmt 9 CONFIG)
