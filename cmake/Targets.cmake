# Gives a target the project's warnings and its private include path.
function(faultrun_configure target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
    -Wno-missing-field-initializers $<$<BOOL:${FAULTRUN_WERROR}>:-Werror>)
  # With CMAKE_UNITY_BUILD, a target's C++ files are compiled as one. Most of the time for a small
  # file goes into the headers and templates that they all share.
  set_property(TARGET ${target} PROPERTY UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(LENGTH sources count)
  if(count GREATER 1)
    set_property(SOURCE ${sources} PROPERTY UNITY_GROUP all)
  endif()
endfunction()

# faultrun_library(NAME [SOURCES file...] [EXCEPT file...] [USES target...])
# One library per folder of src/, so that a wrong dependency is a link error. By default it is made
# of every source file in the folder.
function(faultrun_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;EXCEPT;USES")
  if(NOT arg_SOURCES)
    file(GLOB_RECURSE arg_SOURCES CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
    list(REMOVE_ITEM arg_SOURCES "" ${arg_EXCEPT})
  endif()
  add_library(faultrun_${name} STATIC ${arg_SOURCES})
  target_link_libraries(faultrun_${name} PUBLIC ${arg_USES})
  faultrun_configure(faultrun_${name})
endfunction()

# For code that runs once for each run, and not for each call. -O1 compiles a third faster than -O2.
function(faultrun_optimise_less target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:RelWithDebInfo>:-O1>)
endfunction()

# faultrun_program(NAME SOURCES file... [USES target...])
# Programs share the top of the build folder, where faultrun finds its neighbours by bare name.
function(faultrun_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_USES})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  # Otherwise each forked process would look up the same library functions again.
  target_link_options(${name} PRIVATE LINKER:-z,now)
  faultrun_configure(${name})
endfunction()

# faultrun_public_library(NAME SOURCES file... [USES target...] [HEADERS_OF target...])
# A library that is installed. Other projects' code comes in only as headers, so that its users need
# none of those projects, in any version. It may be linked into a shared library.
function(faultrun_public_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;HEADERS_OF")
  set(target faultrun_${name})
  faultrun_library(${name} SOURCES ${arg_SOURCES} USES ${arg_USES})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  foreach(project IN LISTS arg_HEADERS_OF)
    target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:${project}>)
  endforeach()
endfunction()
