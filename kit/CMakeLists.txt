add_executable(perch-kit-expose expose.cpp)
target_link_libraries(perch-kit-expose PRIVATE perch_orc perch_read perch_static_libc perch_support)

add_library(perch_kit_loader SHARED loader.cpp)
target_link_libraries(perch_kit_loader PRIVATE perch_orc_binding perch_support)

set_target_properties(perch-kit-expose perch_kit_loader PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
