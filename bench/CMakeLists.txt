add_executable(workload EXCLUDE_FROM_ALL workload.c)
target_link_libraries(workload PRIVATE Threads::Threads)
target_compile_definitions(workload PRIVATE _GNU_SOURCE)
faultrun_configure(workload)

# Built only on request, and only where spdlog is installed.
find_package(spdlog QUIET)
if(spdlog_FOUND)
  faultrun_program(faultrun-logger-bench
    SOURCES logger_bench.cpp
    USES faultrun::components faultrun_sys spdlog::spdlog)
  set_target_properties(faultrun-logger-bench PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
