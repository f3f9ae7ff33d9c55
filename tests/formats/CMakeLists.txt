faultrun_test(formats SOURCES formats_test.cpp USES faultrun_test_workspace pugixml::pugixml)
add_dependencies(formats_test faultrun)
