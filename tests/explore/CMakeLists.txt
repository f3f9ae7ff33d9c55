faultrun_traced_program(explored explored.c)
faultrun_test(explore
  SOURCES explore_test.cpp log_test.cpp loss_test.cpp reproduce_test.cpp
  USES faultrun_explore faultrun_test_workspace)
add_dependencies(explore_test explored faultrun faultrun-component)
