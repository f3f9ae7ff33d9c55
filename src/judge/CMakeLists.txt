faultrun_library(judge
  SOURCES exceptions.cpp judge.cpp signature.cpp
  USES faultrun_scenario faultrun_stacks PkgConfig::RE2)
