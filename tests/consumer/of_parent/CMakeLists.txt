# A project that gets Cistern only through the installed library of the project above.
cmake_minimum_required(VERSION 3.25)
project(of_parent LANGUAGES C)

find_package(solver REQUIRED)
add_executable(from_c ../from_c.c)
target_link_libraries(from_c PRIVATE solver)
