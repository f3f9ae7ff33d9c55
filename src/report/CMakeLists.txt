faultrun_library(report
  SOURCES advice.cpp calls.cpp cargo.cpp comparison.cpp folder.cpp json.cpp pins.cpp secrets.cpp
          story.cpp terminal.cpp unfired.cpp
  USES faultrun_judge faultrun_stacks nlohmann_json::nlohmann_json)
