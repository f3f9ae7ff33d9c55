faultrun_test(judge SOURCES exceptions_test.cpp judge_test.cpp USES faultrun_judge)
