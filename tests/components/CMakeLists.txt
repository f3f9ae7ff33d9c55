# A full disk or a lost mount can be had for real, but a failed fsync or close cannot. The linker
# sends the library's file calls through disk.cpp, so that the library needs no seam of its own.
add_library(components_disk OBJECT disk.cpp)
target_link_libraries(components_disk PUBLIC faultrun::components)
foreach(call open pwrite fdatasync close unlink)
  target_link_options(components_disk INTERFACE LINKER:--wrap=${call})
endforeach()
faultrun_configure(components_disk)

add_executable(components_subject subject.cpp)
target_link_libraries(components_subject PRIVATE components_disk fmt::fmt)
faultrun_configure(components_subject)

faultrun_test(components
  SOURCES logger_test.cpp logger_restart_test.cpp pool_test.cpp queue_test.cpp support.cpp
  USES components_disk fmt::fmt)
target_compile_definitions(components_test PRIVATE SUBJECT="$<TARGET_FILE:components_subject>")
add_dependencies(components_test components_subject faultrun-component)

# The C++ block of each page is built as a user would build it, and must print the text block
# that follows it.
foreach(page logger queue pool)
  set(source ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  if(NOT text MATCHES "```cpp\n([^`]+)```[^`]*```text\n([^`]+)```")
    message(FATAL_ERROR "${source} has no example with its output")
  endif()
  set(code "${CMAKE_MATCH_1}")
  set(output "${CMAKE_MATCH_2}")
  file(CONFIGURE OUTPUT ${page}_example.cpp CONTENT "@code@" @ONLY)
  add_executable(${page}_example ${CMAKE_CURRENT_BINARY_DIR}/${page}_example.cpp)
  target_link_libraries(${page}_example PRIVATE faultrun::components)
  faultrun_configure(${page}_example)
  add_test(NAME "components: the example in docs/${page}.md"
           COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/run_example.sh
                   $<TARGET_FILE:${page}_example> "${output}")
  add_dependencies(components_test ${page}_example)
endforeach()

add_test(NAME "components: faultrun-component's checks tell a whole run from a harmed one"
         COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/program_test.sh $<TARGET_FILE:faultrun-component>)
