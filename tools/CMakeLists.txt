cistern_require(CLI11::CLI11 libcli11-dev cli11 CLI11 CONFIG)
cistern_require(nlohmann_json::nlohmann_json nlohmann-json3-dev nlohmann_json nlohmann_json CONFIG)

# The report's page is compiled in, so that the program needs no file beside it.
foreach(part page.css model.js tables.js stacks.js summary.js failure.js job.js flame.js colours.js charts.js pointer.js main.js page.html)
  string(REPLACE . _ variable ${part})
  file(READ report/${part} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${part})
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT generated/report/page.hpp @ONLY CONTENT
  "#pragma once\nnamespace cistern::cli {\ninline constexpr const char* page = R\"page(@page@)page\";\n}\n")

file(COPY "${PROJECT_SOURCE_DIR}/traces" DESTINATION "${PROJECT_BINARY_DIR}/share/cistern")
file(TOUCH "${PROJECT_BINARY_DIR}/cistern-build-tree")  # see cli/installation.cpp

# Tells a program where the rest of Cistern is, from its folder in the build tree and from its
# installed one. Only one small file depends on the folders.
function(cistern_place_program target built_in installed_in)
  file(RELATIVE_PATH build_tree "${PROJECT_BINARY_DIR}/${built_in}" "${PROJECT_BINARY_DIR}")
  cistern_installed_path(traces "${installed_in}" "${CMAKE_INSTALL_DATADIR}/cistern/traces" "")
  cistern_installed_path(private_files "${installed_in}" "${CMAKE_INSTALL_LIBDIR}/cistern" "")
  add_library(${target}_place OBJECT cli/installation.cpp)
  cistern_target(${target}_place)
  target_include_directories(${target}_place PRIVATE .)
  target_compile_definitions(${target}_place PRIVATE
    CISTERN_BUILD_TREE="${build_tree}" CISTERN_TRACES="${traces}" CISTERN_PRIVATE_FILES="${private_files}")
  target_link_libraries(${target} PRIVATE ${target}_place)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${built_in}")
endfunction()

add_executable(cistern_program launcher/child.cpp launcher/group_witness.cpp launcher/launcher.cpp launcher/run_command.cpp)
cistern_target(cistern_program)
cistern_place_program(cistern_program bin "${CMAKE_INSTALL_BINDIR}")
set_target_properties(cistern_program PROPERTIES OUTPUT_NAME cistern)
target_include_directories(cistern_program PRIVATE .)
target_compile_options(cistern_program PRIVATE -O1)
target_link_libraries(cistern_program PRIVATE cistern_base CLI11::CLI11)
add_dependencies(cistern_program cistern_tools)
if(TARGET cistern_intercept)
  add_dependencies(cistern_program cistern_intercept)
  target_sources(cistern_preload PRIVATE launcher/asan_defaults.cpp)
  target_link_options(cistern_preload PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/launcher/shim.map")
  target_link_options(cistern_program PRIVATE -static-libstdc++ -static-libgcc)  # to start sooner
endif()

# What runs kernels on any device. The tests use it too.
add_library(cistern_rig STATIC rig/delay.cpp rig/rig.cpp)
cistern_target(cistern_rig)
target_include_directories(cistern_rig PUBLIC .)
target_link_libraries(cistern_rig PUBLIC cistern_engine cistern_internals)

# The commands that use a device. They compile beside the others.
add_library(cistern_device_tools OBJECT
  cli/chosen_device.cpp doctor/checks.cpp doctor/doctor_command.cpp doctor/peer_check.cpp
  replay/device_replay.cpp replay/kernel_targets.cpp replay/peers.cpp replay/umf_peer.cpp
  bench/bench_command.cpp bench/footprint.cpp bench/paths.cpp bench/pool_speed.cpp bench/residency.cpp bench/runs.cpp
  bench/sizes.cpp bench/transfers.cpp)
cistern_target(cistern_device_tools)
target_link_libraries(cistern_device_tools PUBLIC cistern_rig cistern_reader)

add_executable(cistern_tools
  cli/budgets.cpp cli/compare_command.cpp cli/devices_command.cpp cli/files.cpp cli/fit_command.cpp cli/main.cpp cli/ranks.cpp
  cli/replay_command.cpp cli/report_command.cpp cli/terminal.cpp report/report.cpp)
cistern_target(cistern_tools)
cistern_place_program(cistern_tools lib/cistern "${CMAKE_INSTALL_LIBDIR}/cistern")
set_target_properties(cistern_tools PROPERTIES OUTPUT_NAME cistern-tools)
target_include_directories(cistern_tools SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_link_libraries(cistern_tools PRIVATE cistern_device_tools CLI11::CLI11)

# UMF comes with DPC++. Without that, a program that needed it would not start on other machines.
if(cistern_sycl STREQUAL dpcpp)
  find_package(umf CONFIG QUIET)
endif()
if(umf_FOUND)
  target_compile_definitions(cistern_device_tools PRIVATE CISTERN_HAVE_UMF)
  target_link_libraries(cistern_device_tools PRIVATE umf::umf umf::umf_headers)
endif()

# cistern_tools_module(TARGET SOURCE LIBRARY)
function(cistern_tools_module target source library)
  add_library(${target} MODULE ${source})
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/cistern")
  target_include_directories(${target} PRIVATE .)
  target_link_options(${target} PRIVATE LINKER:-z,defs)
  target_link_libraries(${target} PRIVATE ${library} cistern_engine cistern_internals)
  add_dependencies(cistern_tools ${target})
endfunction()

if(NOT cistern_sycl STREQUAL none)
  cistern_tools_module(cistern_sycl_tools rig/sycl_rig.cpp cistern)
  cistern_sycl_target(cistern_sycl_tools)
endif()

option(CISTERN_CUDA_PEERS "Measure against RMM too" OFF)
if(CISTERN_CUDA_PEERS)
  find_package(rmm 26.06 CONFIG REQUIRED)
  cistern_tools_module(cistern_rmm_peer replay/rmm_peer.cpp rmm::rmm)
  cistern_target(cistern_rmm_peer)
endif()
