# Status codes and statistics are declared once, in C. This reads them for the other languages, and
# sets:
#   cistern_status_names_in_c          the codes' names in order, as string literals
#   cistern_status_codes               NAME = VALUE for each
#   cistern_statistics_fields          TYPE NAME for each field
#   cistern_spill_statistics_fields    the same
#   cistern_scope_statistics_fields    the same
set(headers "${PROJECT_SOURCE_DIR}/include/cistern")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${headers}/status.h" "${headers}/statistics.h")

file(READ "${headers}/status.h" text)
string(REGEX MATCHALL "CISTERN_[A-Z_]+ = [0-9]+" cistern_status_codes "${text}")
list(TRANSFORM cistern_status_codes REPLACE "(.*) = .*" "\"\\1\"" OUTPUT_VARIABLE names)
list(JOIN names "," cistern_status_names_in_c)

file(READ "${headers}/statistics.h" text)
foreach(type cistern_statistics cistern_spill_statistics cistern_scope_statistics)
  string(REGEX MATCH "struct ${type} {[^}]*}" body "${text}")
  string(REGEX MATCHALL "[a-z0-9]+_t [a-z_]+" ${type}_fields "${body}")
endforeach()
