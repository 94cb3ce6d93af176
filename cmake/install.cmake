# Installing and packaging. See layout.cmake for how the installed parts find each other.
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/cistern)
set(runtime_path ${CMAKE_INSTALL_RPATH} ${cistern_sycl_libdir})

set_target_properties(cistern_engine  PROPERTIES INSTALL_RPATH "${runtime_path}")
if(NOT cistern_sycl STREQUAL none)
  set_target_properties(cistern PROPERTIES INSTALL_RPATH "$ORIGIN;${runtime_path}")
  set(pc_sycl_library -lcistern_sycl)
endif()
install(TARGETS cistern cistern_c cistern_engine EXPORT cistern)
install(DIRECTORY include/cistern adapters/include/cistern TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT cistern NAMESPACE cistern:: FILE cistern-targets.cmake DESTINATION ${package_folder})
export(EXPORT cistern NAMESPACE cistern:: FILE cistern-targets.cmake)  # for a parent that exports its build tree

# Builds what is installed, without the tests and examples.
add_custom_target(cistern_installed)
foreach(part cistern_engine cistern cistern_program cistern_fortran cistern_python)
  if(TARGET ${part})
    add_dependencies(cistern_installed ${part})
  endif()
endforeach()

if(TARGET cistern_program)
  set_target_properties(cistern_program PROPERTIES INSTALL_RPATH "${runtime_path}" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS cistern_program)
  install(DIRECTORY traces DESTINATION ${CMAKE_INSTALL_DATADIR}/cistern)
endif()
foreach(part cistern_tools cistern_sycl_tools cistern_preload cistern_router cistern_router_preview cistern_rmm_peer)
  if(TARGET ${part})
    install(TARGETS ${part} DESTINATION ${CMAKE_INSTALL_LIBDIR}/cistern)
  endif()
  if(TARGET ${part} AND NOT part STREQUAL cistern_preload)
    set_target_properties(${part} PROPERTIES INSTALL_RPATH "$ORIGIN/..;${runtime_path}" INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()

configure_file(cmake/cistern-config.cmake.in cistern-config.cmake @ONLY)
write_basic_package_version_file(cistern-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES "${PROJECT_BINARY_DIR}/cistern-config.cmake" "${PROJECT_BINARY_DIR}/cistern-config-version.cmake"
  DESTINATION ${package_folder})

cistern_installed_path(pc_prefix "${CMAKE_INSTALL_LIBDIR}/pkgconfig" "" "\${pcfiledir}/")
set(base "\${prefix}")
if(IS_ABSOLUTE "${CMAKE_INSTALL_LIBDIR}")  # conda's pkg-config would guess the prefix from the file's place
  set(base "${CMAKE_INSTALL_PREFIX}")
endif()
cmake_path(APPEND pc_libdir "${base}" "${CMAKE_INSTALL_LIBDIR}")  # an absolute folder replaces the base
cmake_path(APPEND pc_includedir "${base}" "${CMAKE_INSTALL_INCLUDEDIR}")
foreach(path pc_prefix pc_libdir pc_includedir)
  string(REPLACE " " "\\ " ${path} "${${path}}")
endforeach()
list(JOIN cistern_sycl_flags " " sycl_flags)
if(cistern_sycl_libdir)  # some linkers ignore a library's own path to what it needs
  string(REPLACE " " "\\ " runtime_for_linker "-Wl,-rpath-link,${cistern_sycl_libdir}")
endif()
configure_file(cmake/cistern.pc.in cistern.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/cistern.pc" DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR "")
  set(CPACK_PACKAGE_FILE_NAME cistern-${PROJECT_VERSION}-${cistern_sycl}-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
  include(CPack)
endif()
