faultrun_library(faults
  USES faultrun_model faultrun_trace Boost::headers PkgConfig::RE2)
