faultrun_library(report
  USES faultrun_judge faultrun_stacks nlohmann_json::nlohmann_json pugixml::pugixml)

file(READ html.css html_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS html.css)
configure_file(html_style.hpp.in generated/report/html_style.hpp @ONLY)
target_include_directories(faultrun_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
