# install_test(NAME SCRIPT [PROPERTY value...]): support.sh says what the script is given.
function(install_test name script)
  add_test(NAME "install: ${name}" COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  string(REPLACE ";" ":" prefixes "${CMAKE_PREFIX_PATH}")
  set(environment
      SOURCE_DIR=${PROJECT_SOURCE_DIR} BINARY_DIR=${PROJECT_BINARY_DIR}
      CXX=${CMAKE_CXX_COMPILER} CMAKE_PREFIX_PATH=${prefixes} "LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}"
      CMAKE_GENERATOR=${CMAKE_GENERATOR} WERROR=${FAULTRUN_WERROR}
      CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER})
  # Each installation writes the build folder's install_manifest.txt.
  set_tests_properties("install: ${name}" PROPERTIES
    ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 RESOURCE_LOCK install ${ARGN})
endfunction()

install_test("a moved install tree runs its scenarios and serves a CMake project" tree_test.sh)
install_test("the .tar.gz works where it is unpacked" archive_test.sh)
install_test("the .deb works, depends on what it loads, and passes lintian" deb_test.sh)
install_test("the man pages and the completion agree with --help" help_test.sh)
install_test("faultrun_add_scenarios picks the files that faultrun does" add_scenarios_test.sh)
# It builds everything again, so only scripts/check-all runs it.
install_test("FetchContent serves a CMake project, and stays out of its way" fetch_test.sh
  RUN_SERIAL ON TIMEOUT 1800 LABELS slow)

# Never built here: this gives the linter a compiler command for each file.
add_library(install_consumer OBJECT EXCLUDE_FROM_ALL
  consumer/api.cpp consumer/export.cpp consumer/workers.cpp)
set_property(TARGET install_consumer PROPERTY UNITY_BUILD OFF)
target_link_libraries(install_consumer PRIVATE faultrun::faultrun faultrun::components)
