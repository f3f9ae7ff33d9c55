# The example of the library's API becomes one more test case.
set(page ${PROJECT_SOURCE_DIR}/docs/install.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} text)
if(NOT text MATCHES "```cpp\n([^`]+)```")
  message(FATAL_ERROR "${page} has no example")
endif()
set(code "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT api_example.cpp CONTENT "#include \"support/catch.hpp\"\n@code@" @ONLY)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scenarios ${CMAKE_CURRENT_BINARY_DIR}/scenarios SYMBOLIC)

# A second reader of YAML, for the blocks that are no scenarios.
pkg_check_modules(YAML_CPP REQUIRED IMPORTED_TARGET yaml-cpp>=0.7)

faultrun_test(docs
  SOURCES examples_test.cpp pages.cpp real_servers_test.cpp ${CMAKE_CURRENT_BINARY_DIR}/api_example.cpp
  USES faultrun_cli faultrun::faultrun faultrun_test_workspace PkgConfig::YAML_CPP)
target_compile_definitions(docs_test PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(docs_test faultrun-component)
# As in a user's project, it must see only the public headers.
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/api_example.cpp
  PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
