# A user's project in Fortran alone. Its source is a copy of tests/bindings/fortran_test.f90.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES Fortran)

find_package(cistern 1.1 REQUIRED)
add_executable(program fortran_test.f90)
target_link_libraries(program PRIVATE cistern::fortran)
