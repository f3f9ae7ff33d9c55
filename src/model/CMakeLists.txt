faultrun_library(model USES faultrun_sys)
target_link_libraries(faultrun_model PRIVATE PkgConfig::RE2)
