cmake_minimum_required(VERSION 3.25)
project(Perch VERSION 0.1.0 LANGUAGES C CXX)

option(PERCH_BUILD_TESTS "Build the tests and the simulated CUDA driver" ${PROJECT_IS_TOP_LEVEL})
set(PERCH_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
if(PERCH_BUILD_TESTS)
  enable_testing()
endif()

foreach(part support proto cache client daemon daemon/compiler cli hosts/cc hosts/orc hosts/python kit examples)
  add_subdirectory(${part})
endforeach()

if(PERCH_BUILD_TESTS)
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
