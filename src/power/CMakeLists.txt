faultrun_library(power USES faultrun_model cereal::cereal PkgConfig::RE2)
