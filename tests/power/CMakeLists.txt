faultrun_test(power USES faultrun_power faultrun_test_workspace rapidcheck)
target_compile_definitions(power_test PRIVATE PYTHON="${FAULTS_PYTHON} -SBE")
add_dependencies(power_test faultrun)

function(power_script name)
  add_test(NAME "power: ${name}" COMMAND ${FAULTS_PYTHON} -B ${ARGN}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties("power: ${name}" PROPERTIES
    SKIP_RETURN_CODE 77 ENVIRONMENT FAULTRUN=$<TARGET_FILE:faultrun>)
endfunction()

power_script("every state that real cuts left, and no impossible one" truth/check.py)
power_script("the model has what real cuts leave of random calls" truth/random_cuts.py)

add_test(NAME "power: the loggers" COMMAND faultrun --jobs 2 --out ${CMAKE_CURRENT_BINARY_DIR}/loggers
  logger-power-naive.yaml logger-power-resilient.yaml logger-power-spooling-resilient.yaml
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/scenarios)

# Real programs. Each scenario expects the outcome that a real cut has shown.
file(GLOB cases CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} cases/*/scenario.yaml)
foreach(case IN LISTS cases)
  power_script(${case} run_case.py ${case})
endforeach()
