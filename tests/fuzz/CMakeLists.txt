option(FAULTRUN_LIBFUZZER "Link the fuzz targets with libFuzzer, as scripts/fuzz does" OFF)

add_library(faultrun_fuzz_main OBJECT main.cpp)
target_include_directories(faultrun_fuzz_main PRIVATE ..)
faultrun_configure(faultrun_fuzz_main)

foreach(name scenario inject log)
  add_executable(fuzz_${name} ${name}.cpp)
  target_include_directories(fuzz_${name} PRIVATE ..)
  target_link_libraries(fuzz_${name} PRIVATE faultrun_scenario)
  faultrun_configure(fuzz_${name})
  if(FAULTRUN_LIBFUZZER)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(fuzz_${name} PRIVATE faultrun_fuzz_main)
    add_test(NAME "fuzz: the seeds of ${name} keep its properties"
      COMMAND fuzz_${name} ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
  endif()
endforeach()

if(FAULTRUN_LIBFUZZER)
  # The whole of faultrun_explore would have the tracer built with sanitizers too, for nothing.
  set(explore ${PROJECT_SOURCE_DIR}/src/explore)
  target_sources(fuzz_log PRIVATE
    ${explore}/reproduce/excerpt.cpp ${explore}/reproduce/log.cpp
    ${explore}/reproduce/errno_causes.cpp ${explore}/sites/site_map.cpp)
  target_compile_options(fuzz_log PRIVATE -ffunction-sections)
  # Those files also hold what works on a surveyed program, which no log reaches.
  target_link_options(fuzz_log PRIVATE -no-pie LINKER:--unresolved-symbols=ignore-in-object-files)
else()
  target_link_libraries(fuzz_log PRIVATE faultrun_explore)
endif()
