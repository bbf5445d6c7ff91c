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

# With no toolkit, clang would take a PTX version that has no warp shuffles.
add_custom_command(
  OUTPUT photo.ll
  COMMAND ${PERCH_CLANG} -x cuda --cuda-device-only --cuda-gpu-arch=sm_70 --cuda-feature=+ptx63 -nocudainc -nocudalib
          -Wno-unknown-cuda-version -O2 -gline-tables-only -S -emit-llvm cuda/photo.cu -o ${CMAKE_CURRENT_BINARY_DIR}/photo.ll
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS cuda/photo.cu cuda/photo.h cuda/prelude.h
  VERBATIM)
add_executable(perch-example-cuda cuda/host.c photo.ll)
target_link_libraries(perch-example-cuda PRIVATE perch_client)
set_target_properties(perch-example-cuda PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(perch-example-c-api c_api/host.c c_api/blend.c)
target_link_libraries(perch-example-c-api PRIVATE perch_client)
add_executable(perch-example-residency residency/host.c residency/heat.c)
target_link_libraries(perch-example-residency PRIVATE perch_client)
set_target_properties(perch-example-c-api perch-example-residency
  PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_subdirectory(matrix)

add_custom_target(perch_examples ALL DEPENDS frames.ll blend.ll heat.ll perch-example-c-api perch-example-residency)
