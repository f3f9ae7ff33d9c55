cmake_minimum_required(VERSION 3.25)
project(faultrun VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Fault injection and diagnosis for unmodified Linux programs")

option(FAULTRUN_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FAULTRUN_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

foreach(folder sys scenario trace stacks faults judge run report explore cli components)
  add_subdirectory(src/${folder})
endforeach()

if(FAULTRUN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
