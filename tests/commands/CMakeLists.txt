faultrun_traced_program(confined confined.cpp)
target_link_libraries(confined PRIVATE faultrun_sys PkgConfig::SECCOMP)

faultrun_test(commands USES faultrun_test_workspace faultrun_trace)
add_dependencies(commands_test confined explored faultrun faultrun-component)

# The distribution's own, which has its packages of jsonschema and PyYAML.
find_program(FAULTRUN_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
function(faultrun_python_test name script)
  add_test(NAME "commands: ${name}" COMMAND ${FAULTRUN_TEST_PYTHON}
    ${CMAKE_CURRENT_SOURCE_DIR}/${script} $<TARGET_FILE:faultrun> ${PROJECT_SOURCE_DIR})
endfunction()
faultrun_python_test("the schema agrees with the parser" schema_test.py)
faultrun_python_test("the example pipelines shard, merge and keep the reports" pipelines_test.py)
