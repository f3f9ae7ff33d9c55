include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(scenarios_dir ${CMAKE_INSTALL_DATADIR}/faultrun/scenarios)
set(python_dir ${CMAKE_INSTALL_DATADIR}/faultrun/python)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/faultrun)
set(carried_dir ${CMAKE_INSTALL_LIBDIR}/faultrun)

# The programs look first where the .tar.gz carries libraries, then where the build found any that
# are not the system's.
file(RELATIVE_PATH to_carried ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/faultrun)
set_property(TARGET faultrun faultrun-component APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${to_carried}")
set_property(TARGET faultrun faultrun-component PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the built programs' path with empty entries, which mean the current folder.
set_property(TARGET faultrun faultrun-component PROPERTY BUILD_WITH_INSTALL_RPATH ON)
# Or else, with clang, a package would depend on libraries that it never calls.
set_property(TARGET faultrun faultrun-component APPEND PROPERTY LINK_OPTIONS LINKER:--as-needed)
set_property(TARGET faultrun PROPERTY EXPORT_NAME program)

install(TARGETS faultrun faultrun_base faultrun_client faultrun_components EXPORT faultrun
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS faultrun-component)
install(DIRECTORY include/faultrun TYPE INCLUDE)
install(DIRECTORY scenarios/ DESTINATION ${scenarios_dir})
install(FILES python/pyproject.toml DESTINATION ${python_dir})
install(DIRECTORY python/pytest_faultrun DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md CONTRIBUTING.md LICENSE packaging/copyright TYPE DOC)
install(FILES packaging/faultrun.bash RENAME faultrun
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
foreach(page faultrun.1 faultrun-component.1)
  configure_file(packaging/${page}.in packaging/${page} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/packaging/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endforeach()

configure_package_config_file(cmake/faultrunConfig.cmake.in packaging/faultrunConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS scenarios_dir)
write_basic_package_version_file(packaging/faultrunConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(EXPORT faultrun NAMESPACE faultrun:: FILE faultrunTargets.cmake DESTINATION ${package_dir})
install(FILES cmake/AddScenarios.cmake ${PROJECT_BINARY_DIR}/packaging/faultrunConfig.cmake
              ${PROJECT_BINARY_DIR}/packaging/faultrunConfigVersion.cmake
        DESTINATION ${package_dir})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME faultrun-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
# Debian's format needs an address, and the project has none.
if(NOT CPACK_PACKAGE_CONTACT MATCHES "<.+@.+>")
  if(NOT CPACK_PACKAGE_CONTACT)
    set(CPACK_PACKAGE_CONTACT "The faultrun authors")
  endif()
  set(CPACK_PACKAGE_CONTACT "${CPACK_PACKAGE_CONTACT} <nobody@faultrun.invalid>")
endif()
string(TIMESTAMP package_date "%a, %d %b %Y %H:%M:%S +0000" UTC)
configure_file(packaging/changelog.in packaging/changelog @ONLY)
set(CPACK_PACKAGE_DESCRIPTION
"faultrun makes a program's system calls fail as a lost mount, a full disk or a
reset connection would, judges what the program did, and writes a report that
can be replayed.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3, python3-pytest (>= 7.2)")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/FinishPackage.cmake)
set(CPACK_FAULTRUN_BIN_DIR ${CMAKE_INSTALL_BINDIR})
set(CPACK_FAULTRUN_MAN_DIR ${CMAKE_INSTALL_MANDIR})
set(CPACK_FAULTRUN_DOC_DIR ${CMAKE_INSTALL_DOCDIR})
set(CPACK_FAULTRUN_PYTHON_DIR ${python_dir})
set(CPACK_FAULTRUN_CHANGELOG ${PROJECT_BINARY_DIR}/packaging/changelog)
set(CPACK_FAULTRUN_CARRIED_DIR ${carried_dir})
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
