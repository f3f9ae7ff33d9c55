faultrun_library(report
  USES PkgConfig::DW faultrun_story faultrun_scenario nlohmann_json::nlohmann_json pugixml::pugixml)

file(READ formats/html.css html_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS formats/html.css)
configure_file(formats/html_style.hpp.in generated/report/formats/html_style.hpp @ONLY)
target_include_directories(faultrun_report PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
faultrun_optimise_less(faultrun_report)
