set(sources ${CMAKE_CURRENT_SOURCE_DIR}/programs)
set(built ${CMAKE_CURRENT_BINARY_DIR})

faultrun_library(stacks_tracee SOURCES tracee.cpp USES faultrun_stacks)
target_compile_definitions(faultrun_stacks_tracee PUBLIC SOURCES="${sources}/" BUILT="${built}/"
  TOOLS="${PROJECT_SOURCE_DIR}/build/tools/")

faultrun_test(stacks SOURCES go_test.cpp goroutines_test.cpp java_test.cpp names_test.cpp
                             native_test.cpp node_test.cpp node_story_test.cpp python_test.cpp
              USES faultrun_stacks_tracee faultrun_test_workspace faultrun_trace)
add_dependencies(stacks_test faultrun)
add_executable(stacks_benchmark EXCLUDE_FROM_ALL benchmark.cpp)
target_link_libraries(stacks_benchmark PRIVATE faultrun_stacks_tracee)
faultrun_configure(stacks_benchmark)

# stacks_program(NAME SOURCE flag...)
# How these are built is what is tested, so they take none of the project's flags.
function(stacks_program name source)
  set(compiler ${CMAKE_C_COMPILER})
  if(source MATCHES "cpp$")
    set(compiler ${CMAKE_CXX_COMPILER})
  endif()
  add_custom_command(OUTPUT ${name} DEPENDS ${sources}/${source} VERBATIM
    COMMAND ${compiler} -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -pthread ${ARGN}
            ${sources}/${source} -o ${name})
  target_sources(stacks_test PRIVATE ${built}/${name})
endfunction()

# On arm64, glibc's unwind table for lazy binding leaves out the 16 bytes that the PLT has pushed.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  set(binding -Wl,-z,now)
endif()
stacks_program(calls calls.c -g ${binding})
stacks_program(calls-static calls.c -g -static)
stacks_program(calls-static-symbols calls.c -static)
stacks_program(calls-stripped calls.c -s)
stacks_program(calls-debug-frame calls.c -g -gz -fno-asynchronous-unwind-tables -no-pie)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  stacks_program(calls-signed calls.c -g -mbranch-protection=standard)
endif()
stacks_program(classes classes.cpp -g)
stacks_program(loader loader.c -g)
stacks_program(libone.so plugin.c -g -shared -fPIC -DNAME=plugin_one)
stacks_program(libtwo.so plugin.c -g -shared -fPIC -DNAME=plugin_two)

add_custom_command(OUTPUT calls-split DEPENDS ${built}/calls VERBATIM
  COMMAND ${CMAKE_OBJCOPY} --only-keep-debug calls calls-split.debug
  COMMAND ${CMAKE_OBJCOPY} --strip-all --add-gnu-debuglink=calls-split.debug calls calls-split)
target_sources(stacks_test PRIVATE ${built}/calls-split)

# Rust and Go are tested where their compilers are installed.
find_program(RUSTC rustc)
if(RUSTC AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT journal-rust DEPENDS ${sources}/journal.rs VERBATIM
    COMMAND ${RUSTC} -g -O ${sources}/journal.rs -o journal-rust)
  target_sources(stacks_test PRIVATE ${built}/journal-rust)
endif()
find_program(GO go)
if(GO AND NOT CMAKE_CROSSCOMPILING)
  set(go_build ${CMAKE_COMMAND} -E env GOCACHE=${built}/go-cache CGO_ENABLED=0 ${GO} build)
  add_custom_command(OUTPUT journal-go DEPENDS ${sources}/journal.go VERBATIM
    COMMAND ${go_build} -o journal-go ${sources}/journal.go)
  add_custom_command(OUTPUT parked-go parked-go-stripped DEPENDS ${sources}/parked.go VERBATIM
    COMMAND ${go_build} -o parked-go ${sources}/parked.go
    COMMAND ${go_build} "-ldflags=-s -w" -o parked-go-stripped ${sources}/parked.go)
  add_custom_command(OUTPUT client-go DEPENDS ${sources}/client.go VERBATIM
    COMMAND ${go_build} "-ldflags=-s -w" -o client-go ${sources}/client.go)
  target_sources(stacks_test PRIVATE ${built}/journal-go ${built}/parked-go ${built}/client-go)

  # Each set of flags compiles the standard library anew, so these builds share theirs.
  set(cgo_build ${CMAKE_COMMAND} -E env GOCACHE=${built}/go-cache CGO_ENABLED=1 ${GO} build
                "-ldflags=-s -w -linkmode=external" -buildmode=pie -trimpath)
  add_custom_command(OUTPUT inlined-go inlined-go-stripped inlined-go-pie inlined-go-cgo calls-c-go
    DEPENDS ${sources}/inlined.go ${sources}/calls_c.go VERBATIM
    COMMAND ${go_build} -o inlined-go ${sources}/inlined.go
    COMMAND ${go_build} "-ldflags=-s -w" -o inlined-go-stripped ${sources}/inlined.go
    COMMAND ${go_build} "-ldflags=-s -w" -buildmode=pie -trimpath -o inlined-go-pie
            ${sources}/inlined.go
    COMMAND ${cgo_build} -o inlined-go-cgo ${sources}/inlined.go
    COMMAND ${cgo_build} -o calls-c-go ${sources}/calls_c.go)
  target_sources(stacks_test PRIVATE ${built}/inlined-go)
endif()

# The classes are Java 11's, so that a JDK too old to be read runs them too.
find_program(JAVAC javac)
find_program(JAR jar)
if(JAVAC AND JAR AND NOT CMAKE_CROSSCOMPILING)
  set(java_sources ${sources}/app/Frames.java ${sources}/lib/Store.java)
  file(CONFIGURE OUTPUT app.mf CONTENT "Main-Class: app.Frames\nClass-Path: lib.jar\n")
  add_custom_command(OUTPUT app.jar lib.jar DEPENDS ${java_sources} VERBATIM
    COMMAND ${JAVAC} --release 11 -d java-classes ${java_sources}
    COMMAND ${JAR} cf lib.jar -C java-classes lib
    COMMAND ${JAR} cfm app.jar app.mf -C java-classes app)
  target_sources(stacks_test PRIVATE ${built}/app.jar)
endif()
