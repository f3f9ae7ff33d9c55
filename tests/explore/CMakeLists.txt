faultrun_traced_program(explored explored.c)
faultrun_traced_program(served served.c)
faultrun_test(explore USES faultrun_explore faultrun_test_workspace)
add_dependencies(explore_test explored served faultrun faultrun-component)
