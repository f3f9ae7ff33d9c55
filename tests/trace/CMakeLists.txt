set(programs bystander fair_share family fresh_start ignored_signals interrupted_read job_control
             moving_descriptors stuck sudden_ends timer_storm unseen)
foreach(program IN LISTS programs)
  faultrun_traced_program(${program} programs/${program}.c)
  target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
endforeach()
faultrun_traced_program(family_static programs/family.c)
target_compile_definitions(family_static PRIVATE _GNU_SOURCE)
target_link_options(family_static PRIVATE -static)

faultrun_test(trace SOURCES sudden_ends_test.cpp tracer_test.cpp USES faultrun_test_workspace)
