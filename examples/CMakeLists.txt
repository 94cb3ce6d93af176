# Every example checks its own result, and is a test under its project's name.

function(cistern_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(example_${name} ${arg_SOURCES})
  cistern_sycl_target(example_${name})
  target_link_libraries(example_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

foreach(name arcane stencil)
  cistern_example(${name} SOURCES ${name}.cpp LIBRARIES cistern)
  add_test(NAME ${name} COMMAND example_${name})
endforeach()

foreach(name gromacs libceed)
  cistern_example(${name} SOURCES ${name}.cpp LIBRARIES cistern::c)
  set_target_properties(example_${name} PROPERTIES CXX_STANDARD 17)
  add_test(NAME ${name} COMMAND example_${name})
endforeach()

if(TARGET sundials)
  cistern_example(sundials SOURCES sundials/cvode.cpp LIBRARIES cistern sundials)
  add_test(NAME sundials COMMAND example_sundials)
endif()

if(TARGET cistern_router)
  cistern_example(plain_loop SOURCES plain_loop.cpp)
  cistern_example(plain_transfers SOURCES plain_transfers.cpp)
endif()

if(TARGET Eigen3::Eigen)
  cistern_example(eigen SOURCES eigen.cpp LIBRARIES cistern Eigen3::Eigen)
  cistern_example(eigen_own_device SOURCES eigen.cpp LIBRARIES Eigen3::Eigen)
  target_compile_definitions(example_eigen_own_device PRIVATE EIGEN_OWN_DEVICE)
  target_include_directories(example_eigen_own_device PRIVATE ../adapters/include)
  set_target_properties(example_eigen_own_device PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # the file is linted once
  add_test(NAME eigen COMMAND example_eigen)
endif()

if(TARGET cistern_fortran)
  # A shared library, so that the SYCL compiler links the kernel and the Fortran one the program.
  add_library(example_fortran_kernel SHARED fortran/kernel.cpp)
  cistern_sycl_target(example_fortran_kernel)
  target_link_libraries(example_fortran_kernel PRIVATE cistern)
  add_executable(example_fortran fortran/smooth.f90)
  cistern_fortran_target(example_fortran)
  target_link_libraries(example_fortran PRIVATE cistern_fortran example_fortran_kernel)
  add_test(NAME fortran_example COMMAND example_fortran)
endif()

if(TARGET MPI::MPI_C)
  cistern_example(heat SOURCES heat/bare.cpp heat/main.cpp heat/with_cistern.cpp LIBRARIES cistern MPI::MPI_C)
  target_compile_definitions(example_heat PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  cistern_example(restart SOURCES restart.cpp LIBRARIES cistern MPI::MPI_C)
  target_compile_definitions(example_restart PRIVATE MPICH_SKIP_MPICXX OMPI_SKIP_MPICXX)
  add_test(NAME restart COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:example_restart>)
endif()
