faultrun_library(explore
  USES faultrun_run)
faultrun_optimise_less(faultrun_explore)
