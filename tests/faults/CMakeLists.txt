# The distribution's Python comes first: a version manager's shim would start processes of its own.
find_program(FAULTS_PYTHON python3 HINTS /usr/bin REQUIRED)

faultrun_traced_program(truth-probe truth/probe.c)
# The probe misuses calls on purpose, and mixes the integer types that they return.
target_compile_options(truth-probe PRIVATE -w)

faultrun_traced_program(wandering wandering.c)
target_compile_definitions(wandering PRIVATE _GNU_SOURCE)

faultrun_test(faults USES faultrun_faults faultrun_scenario faultrun_test_workspace rapidcheck)
target_compile_definitions(faults_test PRIVATE PYTHON="${FAULTS_PYTHON} -SBE")
add_dependencies(faults_test confined faultrun truth-probe wandering)
faultrun_traced_programs(faults)
