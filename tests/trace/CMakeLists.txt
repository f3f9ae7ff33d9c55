faultrun_traced_program(family_static programs/family.c)
target_compile_definitions(family_static PRIVATE _GNU_SOURCE)
target_link_options(family_static PRIVATE -static)

faultrun_test(trace USES faultrun_test_workspace)
faultrun_traced_programs(trace)
add_dependencies(trace_test family_static faultrun)
