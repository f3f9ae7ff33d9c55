find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

add_library(faultrun_test_support STATIC support/main.cpp)
target_link_libraries(faultrun_test_support PUBLIC Catch2::Catch2)
target_include_directories(faultrun_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Catch2's macros take three times as long to compile with optimisation, and gain nothing by it.
target_compile_options(faultrun_test_support PUBLIC -O0)
faultrun_configure(faultrun_test_support)

# faultrun_test(NAME [SOURCES file...] [USES target...])
# Builds NAME_test, by default from the folder's *_test.cpp, and makes each case a CTest test.
function(faultrun_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  if(NOT arg_SOURCES)
    file(GLOB arg_SOURCES CONFIGURE_DEPENDS *_test.cpp)
  endif()
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE faultrun_test_support ${arg_USES})
  faultrun_configure(${name}_test)
  # Catch2 3 sets 4 as the status of a skipped test, whatever is given here.
  catch_discover_tests(${name}_test TEST_PREFIX "${name}: "
    PROPERTIES SKIP_RETURN_CODE 4 ENVIRONMENT FAULTRUN_TEST_SKIP_STATUS=4)
endfunction()

# For tests that run faultrun as a user does.
add_library(faultrun_test_workspace STATIC support/faultrun.cpp)
target_link_libraries(faultrun_test_workspace
  PUBLIC faultrun_test_support faultrun_sys nlohmann_json::nlohmann_json)
target_compile_definitions(faultrun_test_workspace PRIVATE
  FAULTRUN_BINARY_DIR="${PROJECT_BINARY_DIR}" FAULTRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
faultrun_configure(faultrun_test_workspace)

# faultrun_traced_program(NAME SOURCE... ): a small program for tests to trace, on Workspace's PATH.
function(faultrun_traced_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  target_compile_options(${name} PRIVATE -O0 -g)
  set_target_properties(${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/programs)
  faultrun_configure(${name})
endfunction()

# Builds each programs/*.c of the folder as such a program, before the test NAME.
function(faultrun_traced_programs name)
  file(GLOB sources CONFIGURE_DEPENDS programs/*.c)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM program)
    faultrun_traced_program(${program} ${source})
    target_compile_definitions(${program} PRIVATE _GNU_SOURCE)
    add_dependencies(${name}_test ${program})
  endforeach()
endfunction()

foreach(folder sys scenario trace stacks faults power judge run clock cli components explore report)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(client)
add_subdirectory(commands)
add_subdirectory(docs)
add_subdirectory(fuzz)
add_subdirectory(python)
add_subdirectory(released)
add_subdirectory(verdicts)
if(FAULTRUN_INSTALL)
  add_subdirectory(install)
endif()
