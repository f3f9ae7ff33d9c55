faultrun_library(scenario
  USES faultrun_sys fmt::fmt PkgConfig::RE2 PkgConfig::YAML_CPP)
