faultrun_test(judge USES faultrun_judge)
