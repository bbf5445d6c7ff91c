find_program(PERCH_CLANG clang-22 REQUIRED)

# stub.cpp becomes bitcode, and that a list of numbers for link_stub.cpp to include. The bitcode holds its
# source's name, so that is relative.
set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/stub.bc)
add_custom_command(
  OUTPUT stub.inc
  COMMAND ${CMAKE_COMMAND} -E chdir ${CMAKE_CURRENT_SOURCE_DIR}
          ${PERCH_CLANG} -std=c++20 -Os -fPIC -fno-exceptions -fno-stack-protector -Wall -Wextra
          -Wno-missing-field-initializers -I${PROJECT_SOURCE_DIR} -c -emit-llvm stub.cpp -o ${bitcode}
  COMMAND ${CMAKE_COMMAND} -DINPUT=stub.bc -DOUTPUT=stub.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/list_bytes.cmake
  BYPRODUCTS stub.bc
  DEPENDS stub.cpp list_bytes.cmake ${PROJECT_SOURCE_DIR}/proto/abi.h ${PROJECT_SOURCE_DIR}/proto/embedding.h
  VERBATIM)

add_library(perch_stub STATIC link_stub.cpp stub.inc)
target_include_directories(perch_stub PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(perch_stub PUBLIC perch::llvm)
