add_library(perch::client ALIAS perch_client)
add_subdirectory(layer)

add_library(perch_static_libc STATIC run/static_libc.cpp)

add_executable(perch-run run/client.cpp run/command_line.cpp run/diagnostic.cpp run/jit.cpp run/main.cpp
                         run/program.cpp run/startup.cpp)
target_link_libraries(perch-run PRIVATE perch_orc perch_proto perch_read perch_static_libc)
