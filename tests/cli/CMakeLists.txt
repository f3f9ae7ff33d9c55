faultrun_test(cli USES faultrun_test_workspace)
