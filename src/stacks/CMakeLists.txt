# libiberty demangles Rust as well as C++. It comes with no pkg-config file.
find_path(IBERTY_INCLUDE_DIR demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

faultrun_library(stacks
  USES faultrun_model Boost::headers PkgConfig::DW ${IBERTY_LIBRARY})
target_include_directories(faultrun_stacks SYSTEM PRIVATE ${IBERTY_INCLUDE_DIR})
