# A Level Zero driver over the simulated device. The loader takes it from ZE_ENABLE_ALT_DRIVERS.
add_library(stand_in_level_zero SHARED cards.cpp commands.cpp kernels.cpp memory.cpp sharing.cpp virtual_memory.cpp)
cistern_target(stand_in_level_zero)
target_compile_options(stand_in_level_zero PRIVATE -O1)
target_include_directories(stand_in_level_zero PRIVATE .. "${PROJECT_SOURCE_DIR}/tools")
target_include_directories(stand_in_level_zero SYSTEM PRIVATE "${CISTERN_LEVEL_ZERO_INCLUDE_DIR}")
target_link_libraries(stand_in_level_zero PRIVATE cistern_simulated)
target_link_options(stand_in_level_zero PRIVATE LINKER:-z,nodelete)
set_target_properties(stand_in_level_zero PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
