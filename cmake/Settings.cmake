# Settings that every target shares.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
add_link_options(LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

if(PERCH_SANITIZE)
  add_compile_options(-fsanitize=${PERCH_SANITIZE} -fno-sanitize-recover=all -O1 -gline-tables-only)
  add_link_options(-fsanitize=${PERCH_SANITIZE})
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache needs this sloppiness, and clang no timestamps, to cache users of a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${CCACHE_PROGRAM})
  add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

find_package(Threads REQUIRED)

# perch::llvm is libLLVM, which holds Polly and Polly's isl too.
find_program(PERCH_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
execute_process(COMMAND ${PERCH_LLVM_CONFIG} --version --includedir --libdir
                OUTPUT_VARIABLE llvm_facts OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "\n" ";" llvm_facts "${llvm_facts}")
list(POP_FRONT llvm_facts llvm_version llvm_include llvm_lib)
if(NOT llvm_version MATCHES "^22\\.")
  message(FATAL_ERROR "Perch needs LLVM 22, but ${PERCH_LLVM_CONFIG} is ${llvm_version}. Set PERCH_LLVM_CONFIG.")
endif()
find_library(PERCH_LLVM_LIBRARY NAMES LLVM LLVM-22 PATHS ${llvm_lib} NO_DEFAULT_PATH REQUIRED)
add_library(perch::llvm INTERFACE IMPORTED)
target_include_directories(perch::llvm INTERFACE ${llvm_include} ${llvm_include}/polly)
target_link_libraries(perch::llvm INTERFACE ${PERCH_LLVM_LIBRARY})
