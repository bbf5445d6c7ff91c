# Debian's pytest need not be the first on PATH.
find_program(PERCH_PYTEST NAMES pytest-3 pytest HINTS /usr/bin REQUIRED)

# The dynamic loader runs its resolvers, which a sanitizer must leave alone.
add_library(opencl_shim MODULE opencl_shim.cpp)
target_include_directories(opencl_shim SYSTEM PRIVATE ${PERCH_OPENCL_INCLUDE})
target_compile_options(opencl_shim PRIVATE -fno-sanitize=all)
target_link_libraries(opencl_shim PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(opencl_shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# COST makes ctest start the long groups first.
function(add_system_test name cost)
  add_test(NAME system.${name} COMMAND ${PERCH_PYTEST} -q -rs -p no:cacheprovider ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(system.${name} PROPERTIES COST ${cost} TIMEOUT 1200
                       ENVIRONMENT "PERCH_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endfunction()

add_system_test(cases 150 test_cases.py test_cpu.py::test_case -k "not test_debug_ir and not test_optimised_ir")
add_system_test(cases_debug 100 test_cases.py::test_debug_ir)
add_system_test(cases_optimised 100 test_cases.py::test_optimised_ir)
add_system_test(random_nests 130 test_random_nests.py)
add_system_test(cpu 50 test_cpu.py -k "not test_case")
add_system_test(benchmarks 80 test_benchmarks.py)

# Every other file is a group of its own, so that none can be forgotten.
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} test_*.py)
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" group ${file})
  if(NOT TEST system.${group})
    add_system_test(${group} 20 ${file})
  endif()
endforeach()
