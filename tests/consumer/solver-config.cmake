include(CMakeFindDependencyMacro)
find_dependency(cistern)
include("${CMAKE_CURRENT_LIST_DIR}/solver-targets.cmake")
