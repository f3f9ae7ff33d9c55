faultrun_library(explore
  USES faultrun_run)
