# CPack runs this on the staged components, for what Debian wants otherwise than `cmake --install` has it.

set(client ${CPACK_TEMPORARY_DIRECTORY}/client${CPACK_PACKAGING_INSTALL_PREFIX})
set(service ${CPACK_TEMPORARY_DIRECTORY}/service)

file(GLOB_RECURSE pages ${client}/share/man/*)
execute_process(COMMAND gzip -9 --no-name ${pages} COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${client}/share/zsh/site-functions ${client}/share/zsh/vendor-completions)
file(COPY ${service}${CPACK_PACKAGING_INSTALL_PREFIX}/share/perch/perchd.toml DESTINATION ${service}/etc/perch)

# Directories that install() makes on its way follow the packager's umask.
execute_process(COMMAND chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY} COMMAND_ERROR_IS_FATAL ANY)
