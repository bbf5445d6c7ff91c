# All of Perch but libperch goes into LIBDIR/perch, whose bin/ and lib/ are laid out as the build's are. So the parts
# find each other as they do there, whatever the prefix and LIBDIR are, and no path is compiled in.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(home ${CMAKE_INSTALL_LIBDIR}/perch)
set(data ${CMAKE_INSTALL_DATADIR})
set(staged ${PROJECT_BINARY_DIR}/staged)
file(MAKE_DIRECTORY ${staged})

# Each is linked with the search path that it is installed with. Otherwise CMake would pad the build's with empty
# entries, which mean the working directory.
function(perch_install_parts component)
  set_target_properties(${ARGN} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
  foreach(target ${ARGN})
    get_target_property(libraries ${target} LINK_LIBRARIES)
    if(perch_client IN_LIST libraries OR perch_orc IN_LIST libraries)
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/../lib)
    endif()
  endforeach()
  install(TARGETS ${ARGN}
          RUNTIME DESTINATION ${home}/bin COMPONENT ${component}
          LIBRARY DESTINATION ${home}/lib COMPONENT ${component})
endfunction()

# A relative link to `file`, of the same name, in `folder`.
function(perch_install_link file folder)
  cmake_path(GET file FILENAME name)
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE from)
  file(RELATIVE_PATH target ${from} ${file})
  file(CREATE_LINK ${target} ${staged}/${name} SYMBOLIC)
  install(FILES ${staged}/${name} DESTINATION ${folder} COMPONENT client)
endfunction()

# --- client: all that needs no LLVM

# The link libperch.so belongs here too, since programs that were linked before there was a SONAME ask for that.
set_target_properties(perch_client PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS perch_client EXPORT PerchTargets
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT client
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
perch_install_parts(client perch_cli perchd perch-courier perch-probe perch_python perch_threads)
get_target_property(soversion perch_client SOVERSION)
perch_install_link(${CMAKE_INSTALL_LIBDIR}/libperch.so.${soversion} ${home}/lib)
perch_install_link(${home}/bin/perch ${CMAKE_INSTALL_BINDIR})
perch_install_link(${home}/bin/perchd ${CMAKE_INSTALL_BINDIR})
install(DIRECTORY hosts/python/perch DESTINATION ${home}/python COMPONENT client PATTERN __pycache__ EXCLUDE)
install(FILES README.md DESTINATION ${data}/doc/perch COMPONENT client)
install(DIRECTORY docs deploy DESTINATION ${data}/doc/perch COMPONENT client)

add_custom_command(
  OUTPUT ${staged}/share/man/man1/perch.1
  COMMAND ${CMAKE_COMMAND} -DPERCH=$<TARGET_FILE:perch_cli> -DPERCHD=$<TARGET_FILE:perchd> -DSHARE=${staged}/share
          -P ${CMAKE_CURRENT_LIST_DIR}/write_manuals.cmake
  DEPENDS perch_cli perchd ${CMAKE_CURRENT_LIST_DIR}/write_manuals.cmake
  VERBATIM)
add_custom_target(perch_manuals ALL DEPENDS ${staged}/share/man/man1/perch.1)
install(DIRECTORY ${staged}/share/man/ DESTINATION ${CMAKE_INSTALL_MANDIR} COMPONENT client)
install(DIRECTORY ${staged}/share/bash-completion ${staged}/share/fish ${staged}/share/zsh
        DESTINATION ${data} COMPONENT client)

# --- compiler

if(NOT PERCH_CLIENT_ONLY)
  perch_install_parts(compiler perch-worker perch-run perch_plugin)
  # `perch cc` copies this into objects, so not even stripping may change a byte.
  install(FILES $<TARGET_FILE:perch_embedded> DESTINATION ${home}/lib COMPONENT compiler)
endif()

# --- development

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/Perch)
set(orc_layer ${data}/perch/orc-layer)
install(DIRECTORY client/include/perch DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} COMPONENT development)
install(DIRECTORY hosts/orc/layer/ DESTINATION ${orc_layer} COMPONENT development)
install(FILES proto/service.proto proto/artifact.proto DESTINATION ${data}/perch/proto COMPONENT development)
install(EXPORT PerchTargets NAMESPACE Perch:: DESTINATION ${package} COMPONENT development)
configure_package_config_file(cmake/PerchConfig.cmake.in ${staged}/PerchConfig.cmake
                              INSTALL_DESTINATION ${package} PATH_VARS CMAKE_INSTALL_BINDIR orc_layer
                              NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(${staged}/PerchConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${staged}/PerchConfig.cmake ${staged}/PerchConfigVersion.cmake
        DESTINATION ${package} COMPONENT development)

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/perch.pc.in ${staged}/perch.pc @ONLY)
install(FILES ${staged}/perch.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)

# --- service. systemd looks in lib, whatever LIBDIR is. Only the .deb puts the settings in /etc.

install(FILES deploy/systemd/perchd.service deploy/systemd/perchd.socket
        DESTINATION lib/systemd/system COMPONENT service)
configure_file(cmake/install_unit.cmake.in ${staged}/install_unit.cmake @ONLY)
install(SCRIPT ${staged}/install_unit.cmake COMPONENT service)
install(FILES deploy/systemd/sysusers.conf DESTINATION lib/sysusers.d RENAME perch.conf COMPONENT service)
install(FILES deploy/systemd/tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME perch.conf COMPONENT service)
install(FILES deploy/perchd.toml DESTINATION ${data}/perch COMPONENT service)
