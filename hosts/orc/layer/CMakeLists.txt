# Copy this folder into a host, and build it against the host's LLVM. Before add_subdirectory, provide the
# targets perch::llvm, and Perch::perch or perch::client; docs/orc.md shows how.

add_library(perch_orc_binding STATIC binding.cpp)
target_compile_features(perch_orc_binding PUBLIC cxx_std_17)
target_link_libraries(perch_orc_binding PUBLIC $<IF:$<TARGET_EXISTS:perch::client>,perch::client,Perch::perch>)

add_library(perch_orc STATIC expose.cpp layer.cpp plan.cpp structors.cpp)
target_include_directories(perch_orc INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(perch_orc PUBLIC perch_orc_binding perch::llvm ${CMAKE_DL_LIBS})
