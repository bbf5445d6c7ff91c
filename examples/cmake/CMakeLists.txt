# An ordinary CMake project, which knows nothing of Perch:
#
#   cmake -S . -B build -DCMAKE_CXX_COMPILER=clang++-22 "-DCMAKE_CXX_COMPILER_LAUNCHER=perch;c++"
#   cmake --build build
#   build/neighbours 2000

cmake_minimum_required(VERSION 3.25)
project(Neighbours LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

add_library(geometry SHARED geometry.cpp)
add_executable(neighbours main.cpp)
target_link_libraries(neighbours PRIVATE geometry)
