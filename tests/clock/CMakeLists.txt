faultrun_traced_program(waits_static programs/waits.c)
target_compile_definitions(waits_static PRIVATE _GNU_SOURCE)
target_link_options(waits_static PRIVATE -static)

faultrun_test(clock USES faultrun_test_workspace)
faultrun_traced_programs(clock)
add_dependencies(clock_test waits_static faultrun)
