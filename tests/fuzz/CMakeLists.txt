# As a part of Perch's build, this makes a test of each fuzzer's seeds. scripts/fuzz configures it on its own,
# and then it builds them with libFuzzer, from only the sources that each needs.
cmake_minimum_required(VERSION 3.25)
get_filename_component(root ${CMAKE_CURRENT_SOURCE_DIR}/../.. ABSOLUTE)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(PerchFuzzers CXX)
  set(CMAKE_CXX_STANDARD 20)
  include_directories(${root})
  add_compile_options(-O1 -gline-tables-only -ffunction-sections -fno-sanitize-recover=all
                      -fsanitize=fuzzer-no-link,address,undefined)
  add_link_options(-fsanitize=fuzzer,address,undefined -fuse-ld=lld LINKER:--gc-sections)

  find_program(PERCH_LLVM_CONFIG NAMES llvm-config-22 llvm-config REQUIRED)
  execute_process(COMMAND ${PERCH_LLVM_CONFIG} --prefix OUTPUT_VARIABLE llvm OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(PERCH_LLVM_LIBRARY NAMES LLVM LLVM-22 PATHS ${llvm}/lib NO_DEFAULT_PATH REQUIRED)
  include_directories(SYSTEM ${llvm}/include ${llvm}/include/polly)

  set(basics descriptor.cpp environment.cpp files.cpp hash.cpp host_cpu.cpp text.cpp)
  list(TRANSFORM basics PREPEND ${root}/support/)
  add_library(fuzz_main OBJECT libfuzzer.cpp ${basics})
  target_link_libraries(fuzz_main PUBLIC sodium)
else()
  add_library(fuzz_main OBJECT replay.cpp)
  target_link_libraries(fuzz_main PUBLIC perch_cache)
endif()

# add_fuzzer(NAME SOURCE... [LINK LIBRARY...] [PART TARGET]) is for NAME_fuzzer.cpp. With libFuzzer it is built
# from the sources and the libraries. The test takes them from perch_cache, and from the part that is named.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 given "" PART LINK)
  add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
  set_target_properties(${name}_fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  if(PROJECT_NAME STREQUAL "PerchFuzzers")
    list(TRANSFORM given_UNPARSED_ARGUMENTS PREPEND ${root}/)
    target_sources(${name}_fuzzer PRIVATE ${given_UNPARSED_ARGUMENTS})
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_main ${given_LINK})
  else()
    target_link_libraries(${name}_fuzzer PRIVATE fuzz_main ${given_PART})
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzzer)
  endif()
endfunction()

add_fuzzer(artifact proto/artifact.cpp proto/device_module.cpp proto/frame.cpp proto/part.cpp)
add_fuzzer(bundle cache/bundle.cpp cache/key_fields.cpp cache/seal.cpp proto/artifact.cpp proto/choices.cpp
           proto/request.cpp proto/tuning.cpp)
add_fuzzer(jscop daemon/compiler/jscop/file.cpp daemon/compiler/jscop/notation.cpp daemon/compiler/nest/nest.cpp
           daemon/compiler/nest/polyhedra.cpp daemon/compiler/nest/quota.cpp
           LINK ${PERCH_LLVM_LIBRARY} fmt PART perch_compiler)
add_fuzzer(request cache/key.cpp proto/cache_change.cpp proto/choices.cpp proto/control.cpp proto/frame.cpp
           proto/opencl_target.cpp proto/reproducer.cpp proto/request.cpp proto/tuning.cpp)
