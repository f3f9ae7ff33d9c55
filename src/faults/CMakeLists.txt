faultrun_library(faults
  USES faultrun_scenario faultrun_trace Boost::headers PkgConfig::RE2)
