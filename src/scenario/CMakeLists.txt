faultrun_library(scenario
  SOURCES emit.cpp encoding.cpp fault.cpp files.cpp impossible.cpp inject.cpp keys.cpp load.cpp
          matrix.cpp problems.cpp reader.cpp scenario.cpp selector.cpp settings.cpp syntax.cpp
          tree.cpp values.cpp variables.cpp write.cpp
  USES faultrun_sys fmt::fmt PkgConfig::RE2 PkgConfig::YAML_CPP)
