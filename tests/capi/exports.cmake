# Checks that LIBRARY can take the place of Sun's under a program that is already linked.

file(READ ${HEADERS}/hc.h hc)
file(READ ${HEADERS}/hcclient.h hcclient)
string(REGEX MATCHALL "HONEYCOMB_EXTERN [a-z_* ]+\\(" declared "${hc}${hcclient}")
list(TRANSFORM declared REPLACE ".*[ *]([a-z_]+)\\($" "\\1")
list(SORT declared)
list(LENGTH declared count)
if(NOT count EQUAL 71)
  message(FATAL_ERROR "the headers declare ${count} functions, and the C API has 71")
endif()

# A symbol with a version would show here as NAME@@VERSION.
execute_process(COMMAND ${NM} --dynamic --defined-only --format=just-symbols ${LIBRARY}
  OUTPUT_VARIABLE exported COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[^\n]+" exported "${exported}")
list(SORT exported)
if(NOT exported STREQUAL declared)
  message(FATAL_ERROR "the library exports\n${exported}\nand the headers declare\n${declared}")
endif()

execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${READELF} --dynamic ${LIBRARY}
  OUTPUT_VARIABLE dynamic COMMAND_ERROR_IS_FATAL ANY)
foreach(entry "soname: .libhoneycomb\\.so]" "library: .libst5800\\.so" "path: [^\n]*\\$ORIGIN")
  if(NOT dynamic MATCHES "${entry}")
    message(FATAL_ERROR "nothing matches '${entry}' in\n${dynamic}")
  endif()
endforeach()
