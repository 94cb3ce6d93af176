# Where Cistern's files go. The build tree always has bin, lib and share. An installed tree follows
# GNUInstallDirs, whose folders are each either relative to the prefix or absolute.

if(PROJECT_IS_TOP_LEVEL)
  # As a PATH, a packager's relative value would be made absolute.
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
endif()
include(GNUInstallDirs)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Sets `result` to the path by which an installed file in the folder `from` finds `to`. If both lie
# below the prefix, the path is relative and starts with `origin`, so that the tree can be moved.
function(cistern_installed_path result from to origin)
  if(IS_ABSOLUTE "${from}" OR IS_ABSOLUTE "${to}")
    cmake_path(ABSOLUTE_PATH to BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" NORMALIZE OUTPUT_VARIABLE path)
  else()
    file(RELATIVE_PATH path "/prefix/${from}" "/prefix/${to}")
    string(PREPEND path "${origin}")
  endif()
  set(${result} "${path}" PARENT_SCOPE)
endfunction()

# The files in these folders look for others. From an absolute folder they look in the configured prefix.
foreach(folder CMAKE_INSTALL_BINDIR CMAKE_INSTALL_LIBDIR CISTERN_PYTHON_DESTINATION)
  if(CISTERN_INSTALL AND IS_ABSOLUTE "${${folder}}")
    string(CONFIGURE [[
      get_filename_component(configured "@CMAKE_INSTALL_PREFIX@/" ABSOLUTE)
      get_filename_component(asked "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
      if(NOT asked STREQUAL configured)
        message(FATAL_ERROR "Cannot install to ${asked}: @folder@ is absolute, so Cistern would look for "
          "its other files in ${configured}. Configure with -DCMAKE_INSTALL_PREFIX=${asked} instead.")
      endif()]] check @ONLY)
    install(CODE "${check}")
  endif()
endforeach()
