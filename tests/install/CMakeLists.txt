find_program(PERCH_PYTEST NAMES pytest-3 pytest HINTS /usr/bin REQUIRED)

file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.py$" "install.\\1" name ${file})
  add_test(NAME ${name} COMMAND ${PERCH_PYTEST} -q -rs -p no:cacheprovider ${file}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
                       ENVIRONMENT "PERCH_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
