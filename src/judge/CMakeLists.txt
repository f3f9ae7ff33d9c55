faultrun_library(judge
  USES faultrun_model PkgConfig::RE2)
