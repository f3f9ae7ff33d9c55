faultrun_library(scenario
  USES faultrun_model Boost::headers cereal::cereal fmt::fmt PkgConfig::FYAML PkgConfig::RAPIDJSON
       PkgConfig::RE2 PkgConfig::YAML)
faultrun_optimise_less(faultrun_scenario)
