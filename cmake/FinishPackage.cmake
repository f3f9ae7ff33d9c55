# CPack runs this on the staged files, before it packs them.
set(top "${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}")

if(CPACK_GENERATOR STREQUAL "DEB")
  file(GLOB pages "${top}/${CPACK_FAULTRUN_MAN_DIR}/man1/*.1")
  set(doc "${top}/${CPACK_FAULTRUN_DOC_DIR}")
  file(COPY "${CPACK_FAULTRUN_CHANGELOG}" DESTINATION "${doc}" NO_SOURCE_PERMISSIONS)
  execute_process(COMMAND gzip -9n ${pages} "${doc}/changelog" COMMAND_ERROR_IS_FATAL ANY)

  # The pytest plugin, as pip would install it for Debian's Python.
  set(site "${top}/lib/python3/dist-packages")
  set(info "${site}/pytest_faultrun-${CPACK_PACKAGE_VERSION}.dist-info")
  file(COPY "${top}/${CPACK_FAULTRUN_PYTHON_DIR}/pytest_faultrun" DESTINATION "${site}")
  file(WRITE "${info}/METADATA"
       "Metadata-Version: 2.1\nName: pytest-faultrun\nVersion: ${CPACK_PACKAGE_VERSION}\n")
  file(WRITE "${info}/entry_points.txt" "[pytest11]\nfaultrun = pytest_faultrun.plugin\n")
  execute_process(COMMAND chmod -R u=rwX,go=rX "${top}/lib/python3" COMMAND_ERROR_IS_FATAL ANY)
  return()
endif()

# An archive carries the libraries that change their sonames from one release of a distribution to
# the next, or that a small system lacks. packaging/copyright has a notice for each that is carried.
file(GLOB programs "${top}/${CPACK_FAULTRUN_BIN_DIR}/*")
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_INCLUDE_REGEXES "^lib(fmt|fyaml|pugixml|re2|yaml-0)\\.so" PRE_EXCLUDE_REGEXES ".")
file(COPY ${libraries} DESTINATION "${top}/${CPACK_FAULTRUN_CARRIED_DIR}" FOLLOW_SYMLINK_CHAIN)
