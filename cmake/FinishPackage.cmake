# CPack runs this on the staged files, before it packs them.
set(top "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

if(CPACK_GENERATOR STREQUAL "DEB")
  file(GLOB pages "${top}/${CPACK_FAULTRUN_MAN_DIR}/man1/*.1")
  execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
  return()
endif()

# An archive carries the libraries that change their sonames from one release of a distribution to
# the next, or that a small system lacks. packaging/copyright has a notice for each that is carried.
file(GLOB programs "${top}/${CPACK_FAULTRUN_BIN_DIR}/*")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES "^lib(fmt|fyaml|pugixml|re2|yaml-0)\\.so" PRE_EXCLUDE_REGEXES ".")
file(COPY ${libraries} DESTINATION "${top}/${CPACK_FAULTRUN_CARRIED_DIR}" FOLLOW_SYMLINK_CHAIN)
