cmake_minimum_required(VERSION 3.25)
project(faultrun VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fault injection and diagnosis for unmodified Linux programs")

option(FAULTRUN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FAULTRUN_INSTALL "Make the install rules" ${PROJECT_IS_TOP_LEVEL})
option(FAULTRUN_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/AddScenarios.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
# The installed package gives the same variable.
set(faultrun_SCENARIOS_DIR ${PROJECT_SOURCE_DIR}/scenarios CACHE INTERNAL "")

# A parent project builds only the parts that it uses.
set(on_demand EXCLUDE_FROM_ALL)
if(PROJECT_IS_TOP_LEVEL OR FAULTRUN_INSTALL OR FAULTRUN_BUILD_TESTS)
  set(on_demand "")
endif()
foreach(folder sys model scenario trace stacks faults power judge run story report explore cli client components)
  add_subdirectory(src/${folder} ${on_demand})
endforeach()

if(FAULTRUN_INSTALL)
  include(cmake/Install.cmake)
endif()

if(FAULTRUN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
