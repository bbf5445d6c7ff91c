find_program(PERCH_CLANG clang-22 REQUIRED)

# Perch does best on IR as the front end emits it, before any optimisation.
function(perch_example_ir source)
  cmake_path(GET source STEM name)
  add_custom_command(
    OUTPUT ${name}.ll
    COMMAND ${PERCH_CLANG} -O2 -Xclang -disable-llvm-passes -fno-math-errno -gline-tables-only -S -emit-llvm
            ${source} -o ${CMAKE_CURRENT_BINARY_DIR}/${name}.ll
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${source} ${ARGN}
    VERBATIM)
endfunction()

perch_example_ir(frames.c)
perch_example_ir(c_api/blend.c c_api/blend.h)
perch_example_ir(residency/heat.c residency/heat.h)

add_executable(perch-example-c-api c_api/host.c c_api/blend.c)
target_link_libraries(perch-example-c-api PRIVATE perch_client)
add_executable(perch-example-residency residency/host.c residency/heat.c)
target_link_libraries(perch-example-residency PRIVATE perch_client)
set_target_properties(perch-example-c-api perch-example-residency
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_custom_target(perch_examples ALL DEPENDS frames.ll blend.ll heat.ll perch-example-c-api perch-example-residency)
