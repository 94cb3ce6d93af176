# A libcuda.so.1 over the simulated device. It lies in a folder of its own, so that only the tests
# that ask for it find it.
add_library(stand_in_cuda SHARED cards.cpp contexts.cpp kernels.cpp memory.cpp streams.cpp)
cistern_target(stand_in_cuda)
target_compile_options(stand_in_cuda PRIVATE -O1)
target_include_directories(stand_in_cuda PRIVATE .. "${PROJECT_SOURCE_DIR}/tools")
target_include_directories(stand_in_cuda SYSTEM PRIVATE "${CISTERN_CUDA_INCLUDE_DIR}")
target_link_libraries(stand_in_cuda PRIVATE cistern_simulated)
set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
  LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
