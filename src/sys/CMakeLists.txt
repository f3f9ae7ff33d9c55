# The part that the installed libraries use too.
set(base fd.cpp names.cpp text.cpp time.cpp wait_status.cpp)
faultrun_public_library(base SOURCES ${base} HEADERS_OF fmt::fmt-header-only)

faultrun_library(sys EXCEPT ${base}
  USES faultrun_base fmt::fmt PkgConfig::SECCOMP PkgConfig::XXHASH)
