faultrun_library(trace
  USES faultrun_sys)
