add_library(perch_python MODULE callbacks.c)
target_link_libraries(perch_python PRIVATE perch_client)
set_target_properties(perch_python PROPERTIES OUTPUT_NAME perch-python)

if(PERCH_BUILD_TESTS)
  # COST makes ctest start the long groups first.
  foreach(group forms calling devices processes)
    add_test(NAME python.${group} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tests/run -q -rs test_${group}.py)
    set_tests_properties(python.${group} PROPERTIES COST 40 TIMEOUT 1200 SKIP_RETURN_CODE 77
                         ENVIRONMENT PERCH_BUILD_DIR=${PROJECT_BINARY_DIR})
  endforeach()
endif()
