find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)
include(Catch)

add_library(faultrun_test_support STATIC support/main.cpp)
target_link_libraries(faultrun_test_support PUBLIC Catch2::Catch2)
target_include_directories(faultrun_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# Catch2's macros take three times as long to compile with optimisation, and gain nothing by it.
target_compile_options(faultrun_test_support PUBLIC -O0)
faultrun_configure(faultrun_test_support)

# faultrun_test(NAME SOURCES file... [USES target...])
# Builds NAME_test, and makes each of its cases a CTest test.
function(faultrun_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE faultrun_test_support ${arg_USES})
  faultrun_configure(${name}_test)
  catch_discover_tests(${name}_test TEST_PREFIX "${name}: ")
endfunction()

foreach(folder sys scenario trace stacks faults judge run report cli components programs)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
