faultrun_test(sys USES faultrun_sys)
