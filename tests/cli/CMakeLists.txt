faultrun_test(cli SOURCES commands_test.cpp replay_test.cpp USES faultrun_test_workspace)
