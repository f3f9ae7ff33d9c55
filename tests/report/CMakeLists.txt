faultrun_test(report SOURCES formats_test.cpp USES faultrun_test_workspace pugixml::pugixml)
add_dependencies(report_test faultrun)
