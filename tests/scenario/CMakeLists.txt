faultrun_test(scenario USES faultrun_scenario rapidcheck)
target_compile_definitions(scenario_test PRIVATE
  FAULTRUN_REFERENCE="${PROJECT_SOURCE_DIR}/docs/scenarios.md")
