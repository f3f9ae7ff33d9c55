faultrun_test(sys SOURCES sys_test.cpp USES faultrun_sys)
