faultrun_test(report USES faultrun_report faultrun_test_workspace pugixml::pugixml)
add_dependencies(report_test faultrun)
