faultrun_test(cli USES faultrun_cli faultrun_test_workspace)
target_compile_definitions(cli_test PRIVATE FAULTRUN_PACKAGING_DIR="${PROJECT_SOURCE_DIR}/packaging")
