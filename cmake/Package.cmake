# `cpack` makes a .deb of each component. dpkg-shlibdeps finds the libraries that they need.

set(PERCH_PACKAGER "Perch maintainers <perch@example.org>" CACHE STRING "The packages' Maintainer field")
set(control ${CMAKE_CURRENT_LIST_DIR}/package)
set(same_client "perch-client (= ${PROJECT_VERSION})")

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_NAME perch)
set(CPACK_PACKAGE_CONTACT ${PERCH_PACKAGER})
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${control}/debianise.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})

file(CONFIGURE OUTPUT ${staged}/shlibs CONTENT "libperch ${soversion} perch-client (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_CLIENT_PACKAGE_CONTROL_EXTRA ${staged}/shlibs ${control}/client/triggers)
set(CPACK_DEBIAN_CLIENT_PACKAGE_SUGGESTS "perch-compiler, perch-service")
set(CPACK_DEBIAN_CLIENT_DESCRIPTION
    "This package has libperch, the perch command and the daemon. It needs no LLVM:
without perch-compiler, a daemon on another machine does the compiling.")

# dpkg-shlibdeps overlooks LLVM: the first libLLVM on the search path is a link that llvm-22-dev owns.
set(CPACK_DEBIAN_COMPILER_PACKAGE_DEPENDS "${same_client}, libllvm22, binutils | lld-22")
set(CPACK_DEBIAN_COMPILER_PACKAGE_RECOMMENDS clang-22)
set(CPACK_DEBIAN_COMPILER_PACKAGE_SUGGESTS flang-22)
set(CPACK_DEBIAN_COMPILER_DESCRIPTION
    "This package has the parts that need LLVM: the daemon's worker, the JIT behind
perch run, and the plugin behind perch cc.")

set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_NAME perch-dev)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEVELOPMENT_PACKAGE_DEPENDS ${same_client})
set(CPACK_DEBIAN_DEVELOPMENT_DESCRIPTION
    "This package has libperch's headers, its files for CMake and pkg-config, and
the source of the ORC layer.")

set(CPACK_DEBIAN_SERVICE_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_SERVICE_PACKAGE_DEPENDS "${same_client}, systemd")
set(CPACK_DEBIAN_SERVICE_PACKAGE_RECOMMENDS perch-compiler)
foreach(file conffiles postinst postrm prerm)
  list(APPEND CPACK_DEBIAN_SERVICE_PACKAGE_CONTROL_EXTRA ${control}/service/${file})
endforeach()
set(CPACK_DEBIAN_SERVICE_DESCRIPTION
    "This package runs one daemon under systemd, whose cache the members of the
group perch share.")

include(CPack)
