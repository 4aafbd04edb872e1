# The installed files, their pkg-config and CMake descriptions, and the Debian package.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/perfscope)

install(TARGETS perfscope_shared perfscope_static EXPORT perfscope INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS perfscope_tool)
install(DIRECTORY include/perfscope TYPE INCLUDE)
install(FILES docs/perfscope.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC PATTERN Doxyfile EXCLUDE PATTERN perfscope.1 EXCLUDE)

install(EXPORT perfscope NAMESPACE perfscope:: FILE perfscope-targets.cmake DESTINATION ${package_dir})
install(FILES cmake/perfscope-config.cmake cmake/Fortran.cmake DESTINATION ${package_dir})
write_basic_package_version_file(perfscope-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/perfscope-config-version.cmake DESTINATION ${package_dir})

# Paths are relative to the .pc file, so that `cmake --install --prefix` and moving the tree both work.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(TRANSFORM PERFSCOPE_LIBRARIES PREPEND -l OUTPUT_VARIABLE pc_libraries)
list(JOIN pc_libraries " " pc_libraries)
configure_file(cmake/perfscope.pc.in perfscope.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perfscope.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perfscope authors")
set(CPACK_PACKAGE_DESCRIPTION "The perfscope library, its headers and its command-line tool.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
list(JOIN PERFSCOPE_DEBIAN_PACKAGES ", " CPACK_DEBIAN_PACKAGE_SUGGESTS) # for linking statically
include(CPack)
