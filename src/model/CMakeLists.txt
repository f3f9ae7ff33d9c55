faultrun_library(model USES faultrun_sys)
