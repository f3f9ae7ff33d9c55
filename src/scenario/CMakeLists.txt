faultrun_library(scenario
  USES faultrun_model cereal::cereal fmt::fmt PkgConfig::FYAML PkgConfig::RE2)
