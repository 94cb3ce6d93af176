# The settings of Cistern's own targets. None of them reaches a project that uses Cistern.

# Headers take most of the time, SYCL's ten seconds or more, so a target's sources are compiled as one.
function(cistern_target target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include"
    "${PROJECT_SOURCE_DIR}/generated")
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wno-sign-conversion)
  set_target_properties(${target} PROPERTIES
    C_STANDARD 99
    C_EXTENSIONS OFF
    CXX_STANDARD 20
    CXX_STANDARD_REQUIRED ON
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${CISTERN_WARNINGS_AS_ERRORS})
  if(CMAKE_CXX_COMPILER_ID STREQUAL IntelLLVM)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fp-model=precise>)
  endif()
  if(CISTERN_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=${CISTERN_SANITIZE} -fno-sanitize-recover=all)
    target_compile_definitions(${target} PRIVATE _GLIBCXX_ASSERTIONS)
    target_link_options(${target} PRIVATE -fsanitize=${CISTERN_SANITIZE})
  endif()
endfunction()

function(cistern_sycl_target target)
  cistern_target(${target})
  if(cistern_sycl STREQUAL dpcpp)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${cistern_sycl_flags}>")
    target_link_options(${target} PRIVATE ${cistern_sycl_flags})
  else()
    add_sycl_to_target(TARGET ${target})
    target_compile_options(${target} PRIVATE -Wno-pass-failed -Wno-unknown-cuda-version)  # its own headers' noise
  endif()
endfunction()

function(cistern_fortran_target target)
  target_compile_options(${target} PRIVATE
    "$<$<Fortran_COMPILER_ID:GNU>:-std=f2008;-pedantic;-Wall;-Wextra;-Wimplicit-interface>")
  set_target_properties(${target} PROPERTIES
    Fortran_PREPROCESS OFF
    EXPORT_COMPILE_COMMANDS OFF
    POSITION_INDEPENDENT_CODE ON
    COMPILE_WARNING_AS_ERROR ${CISTERN_WARNINGS_AS_ERRORS})
endfunction()
