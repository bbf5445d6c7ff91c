# All of this goes into libperch, so it uses nothing that is slow to load or could clash with a host's own.
# libsodium is linked statically, and its symbols are kept out of every dynamic symbol table.
find_library(PERCH_SODIUM_LIBRARY libsodium.a REQUIRED)

add_library(perch_support STATIC
  cache_directory.cpp descriptor.cpp environment.cpp files.cpp gpu_target.cpp hash.cpp host_cpu.cpp idle.cpp run_program.cpp
  keeper.cpp spawn.cpp start_detached.cpp statistics.cpp text.cpp toolchain.cpp)
target_link_libraries(perch_support PRIVATE ${PERCH_SODIUM_LIBRARY} ${CMAKE_DL_LIBS} Threads::Threads)
target_link_options(perch_support INTERFACE LINKER:--exclude-libs,libsodium.a)
