faultrun_test(scenario
  SOURCES inject_test.cpp load_test.cpp mistakes_test.cpp write_test.cpp
  USES faultrun_scenario rapidcheck)
target_compile_definitions(scenario_test PRIVATE
  FAULTRUN_REFERENCE="${PROJECT_SOURCE_DIR}/docs/scenarios.md")
