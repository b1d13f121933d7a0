# Passes if SOURCE gives one compile error, which holds the text after "// expect: " on its first line.

file(STRINGS ${SOURCE} expected LIMIT_COUNT 1)
string(REPLACE "// expect: " "" expected "${expected}")

list(TRANSFORM INCLUDES PREPEND -I)
set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILER} -std=c++20 -fsyntax-only ${INCLUDES} ${SOURCE}
                ERROR_VARIABLE output)

string(REPLACE ";" "," lines "${output}")  # a semicolon would split a list's entry
string(REPLACE "\\;" "," expected "${expected}")
string(REGEX MATCHALL "error: [^\n]*" errors "${lines}")
list(LENGTH errors count)
string(FIND "${errors}" "${expected}" position)
if(NOT count EQUAL 1 OR position EQUAL -1)
  message(FATAL_ERROR "Expected one error with \"${expected}\", got ${count}:\n${output}")
endif()
