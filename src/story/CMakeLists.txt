faultrun_library(story USES faultrun_judge nlohmann_json::nlohmann_json)
