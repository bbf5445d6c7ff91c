# The host's side of a swap that needs no LLVM.
add_library(perch_orc_binding STATIC layer/binding.cpp layer/static_libc.cpp)
target_link_libraries(perch_orc_binding PUBLIC perch_client)

add_library(perch_orc_expose STATIC layer/expose.cpp)
target_link_libraries(perch_orc_expose PUBLIC perch_read perch::llvm)

add_executable(perch-run run/client.cpp run/command_line.cpp run/diagnostic.cpp run/jit.cpp run/main.cpp
                         run/program.cpp run/startup.cpp)
target_link_libraries(perch-run PRIVATE perch_orc_binding perch_orc_expose perch_proto)
