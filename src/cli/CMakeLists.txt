find_package(CLI11 CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(umf CONFIG QUIET)

# The report's page is compiled in, so that the program needs no file beside it.
set(report "${PROJECT_SOURCE_DIR}/src/report")
foreach(part page.css model.js tables.js charts.js page.html)
  string(REPLACE . _ variable ${part})
  file(READ "${report}/${part}" ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${report}/${part}")
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT generated/report/page.hpp @ONLY CONTENT
  "#pragma once\nnamespace cistern::core {\ninline constexpr const char* page = R\"page(@page@)page\";\n}\n")

set(traces_folder ${CMAKE_INSTALL_DATADIR}/cistern/traces)
file(COPY "${PROJECT_SOURCE_DIR}/traces/" DESTINATION "${PROJECT_BINARY_DIR}/${traces_folder}")
file(RELATIVE_PATH traces_from_bin /${CMAKE_INSTALL_BINDIR} /${traces_folder})
file(RELATIVE_PATH private_libs_from_bin /${CMAKE_INSTALL_BINDIR} /${CMAKE_INSTALL_LIBDIR}/cistern)

add_library(cistern_commands STATIC
  child.cpp files.cpp main.cpp replay_command.cpp report_command.cpp run_command.cpp terminal.cpp
  ../report/report.cpp)
cistern_target(cistern_commands)
target_include_directories(cistern_commands SYSTEM PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
target_compile_definitions(cistern_commands PRIVATE
  CISTERN_TRACES_FROM_BIN="${traces_from_bin}" CISTERN_PRIVATE_LIBS_FROM_BIN="${private_libs_from_bin}")
target_link_libraries(cistern_commands PUBLIC cistern_reader nlohmann_json::nlohmann_json PRIVATE CLI11::CLI11)

add_executable(cistern_program
  device_replay.cpp devices_command.cpp umf_peer.cpp verifier.cpp
  bench/bench_command.cpp bench/footprint.cpp bench/pool_speed.cpp bench/transfers.cpp)
cistern_sycl_target(cistern_program)
set_target_properties(cistern_program PROPERTIES OUTPUT_NAME cistern)
target_link_libraries(cistern_program PRIVATE cistern cistern_commands)
if(umf_FOUND)
  target_compile_definitions(cistern_program PRIVATE CISTERN_HAVE_UMF)
  target_link_libraries(cistern_program PRIVATE umf::umf umf::umf_headers)
endif()
