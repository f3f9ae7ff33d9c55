# Programs that are easy to misjudge. Each scenario states the right result, and says why.
file(GLOB scenarios CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.yaml */scenario.json)
foreach(scenario IN LISTS scenarios)
  add_test(NAME "verdicts: ${scenario}"
    COMMAND ${FAULTS_PYTHON} check.py $<TARGET_FILE:faultrun> ${scenario}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties("verdicts: ${scenario}" PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
