add_test(NAME "python: the pytest plugin" COMMAND ${FAULTRUN_TEST_PYTHON} -B -m pytest
  -q -p no:cacheprovider -p no:faultrun ${CMAKE_CURRENT_SOURCE_DIR}/plugin_test.py)
set_tests_properties("python: the pytest plugin" PROPERTIES
  ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_BINARY_DIR})
