# Has the programs PERCH and PERCHD write their own man pages and completion scripts into the folder SHARE.

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(complete shell folder prefix suffix)
  file(MAKE_DIRECTORY ${SHARE}/${folder})
  run(${PERCH} completion ${shell} OUTPUT_FILE ${SHARE}/${folder}/${prefix}perch${suffix})
  run(${PERCHD} --completion ${shell} OUTPUT_FILE ${SHARE}/${folder}/${prefix}perchd${suffix})
endfunction()

file(REMOVE_RECURSE ${SHARE}) # A command that is gone must lose its page.
complete(bash bash-completion/completions "" "")
complete(fish fish/vendor_completions.d "" .fish)
complete(zsh zsh/site-functions _ "")
file(MAKE_DIRECTORY ${SHARE}/man)
run(${PERCHD} --man-pages ${SHARE}/man)
run(${PERCH} man-pages ${SHARE}/man)
