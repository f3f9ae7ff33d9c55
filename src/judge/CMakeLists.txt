faultrun_library(judge
  USES faultrun_scenario faultrun_stacks PkgConfig::RE2)
