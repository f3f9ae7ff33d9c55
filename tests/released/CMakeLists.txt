# What each release wrote and read, by format. These files never change.
faultrun_test(released USES faultrun_test_workspace)
add_dependencies(released_test faultrun faultrun-component)
