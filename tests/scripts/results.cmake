# Has GoogleTest and pytest write what they ran to results/TEST.xml, where CI looks for skips.

function(cistern_keep_results)
  get_directory_property(tests TESTS)
  foreach(test ${tests})
    set(file "${PROJECT_BINARY_DIR}/results/${test}.xml")
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT "GTEST_OUTPUT=xml:${file}")
    set_property(TEST ${test} APPEND PROPERTY ENVIRONMENT_MODIFICATION
      "PYTEST_ADDOPTS=string_append: --junit-xml=\"${file}\"")
  endforeach()
endfunction()
cmake_language(DEFER CALL cistern_keep_results)  # once every test has been added
