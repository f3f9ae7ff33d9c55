faultrun_traced_program(unruly unruly.c)
target_compile_definitions(unruly PRIVATE _GNU_SOURCE)

faultrun_test(run USES faultrun_test_workspace faultrun_run)
faultrun_traced_programs(run)
