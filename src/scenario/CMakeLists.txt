faultrun_library(scenario
  USES faultrun_sys cereal::cereal fmt::fmt PkgConfig::FYAML PkgConfig::RE2)
