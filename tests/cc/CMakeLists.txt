find_program(PERCH_PYTEST NAMES pytest-3 pytest HINTS /usr/bin REQUIRED)

foreach(group driver fortran programs repeatable examples)
  add_test(NAME cc.${group} COMMAND ${PERCH_PYTEST} -q -p no:cacheprovider test_${group}.py
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cc.${group} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "PERCH_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
