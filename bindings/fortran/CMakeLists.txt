# Fortran 2008 has neither templates nor assumed rank, so array.f90.in is repeated for each type and
# rank. The result is one file, which is installed too: a module file suits only one compiler.

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS array.f90.in c_interface.f90.in call_site.f90.in)
file(READ array.f90.in array_template)
file(READ c_interface.f90.in c_interface)
file(READ call_site.f90.in call_site)

foreach(type "integer(int8)" "integer(int16)" "integer(int32)" "integer(int64)"
    "real(real32)" "real(real64)" "complex(real32)" "complex(real64)")
  set(colons ":")
  set(ones "1")
  set(indices "i(1)")
  set(bounds "l(1):u(1)")
  foreach(rank RANGE 1 7)
    string(REGEX REPLACE "(.).*\\([a-z]+(.*)\\)" "\\1\\2_${rank}d" suffix "${type}")
    string(CONFIGURE "${array_template}" procedures @ONLY)
    string(APPEND array_procedures "${procedures}")
    foreach(generic allocate deallocate copy fill)
      string(APPEND ${generic}_procedures "    module procedure cistern_${generic}_${suffix}\n")
    endforeach()
    math(EXPR next "${rank} + 1")
    string(APPEND colons ", :")
    string(APPEND ones ", 1")
    string(APPEND indices ", i(${next})")
    string(APPEND bounds ", l(${next}):u(${next})")
  endforeach()
endforeach()
configure_file(cistern.f90.in cistern.f90 @ONLY)

add_library(cistern_fortran STATIC "${CMAKE_CURRENT_BINARY_DIR}/cistern.f90")
add_library(cistern::fortran ALIAS cistern_fortran)
cistern_fortran_target(cistern_fortran)
target_compile_options(cistern_fortran PRIVATE -O1)  # it only forwards
set_target_properties(cistern_fortran PROPERTIES EXPORT_NAME fortran)
target_include_directories(cistern_fortran INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}>")
target_link_libraries(cistern_fortran PUBLIC cistern)

if(CISTERN_INSTALL)
  set(folder ${CMAKE_INSTALL_INCLUDEDIR}/cistern/fortran)
  install(TARGETS cistern_fortran EXPORT cistern INCLUDES DESTINATION ${folder})
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cistern.mod" DESTINATION ${folder})
  install(FILES "${CMAKE_CURRENT_BINARY_DIR}/cistern.f90" DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cistern)
endif()
