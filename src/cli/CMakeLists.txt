faultrun_library(cli EXCEPT main.cpp
  USES faultrun_explore faultrun_report faultrun_run CLI11::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES
  COMPILE_DEFINITIONS FAULTRUN_VERSION="${PROJECT_VERSION}")

faultrun_program(faultrun SOURCES main.cpp USES faultrun_cli)
add_executable(faultrun::program ALIAS faultrun)
faultrun_optimise_less(faultrun_cli)
