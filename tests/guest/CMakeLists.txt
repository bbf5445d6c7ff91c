# Hosts with habits of their own, for tests/system/test_guest.py.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
find_package(PkgConfig REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(PERCH_PROTOBUF REQUIRED IMPORTED_TARGET protobuf)

add_library(guest_host OBJECT host.c)
target_link_libraries(guest_host PUBLIC perch_client Threads::Threads)

function(add_host name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE guest_host ${ARGN})
  target_compile_options(${name} PRIVATE -O0)
endfunction()

add_host(process_host process_host.c)
add_host(unloading_host unloading_host.cpp)
add_host(crowded_host crowded_host.cpp perch::llvm PkgConfig::PERCH_PROTOBUF SQLite::SQLite3)
add_host(shared_sqlite_host sqlite_host.c SQLite::SQLite3)
if(PERCH_SQLITE_ARCHIVE)
  # One keeps its copy to itself, so that there are two. The other's takes the place of libperch's.
  add_host(private_sqlite_host sqlite_host.c ${PERCH_SQLITE_ARCHIVE} m)
  target_link_options(private_sqlite_host PRIVATE LINKER:--exclude-libs,ALL)
  add_host(exported_sqlite_host sqlite_host.c ${PERCH_SQLITE_ARCHIVE} m)
  target_link_options(exported_sqlite_host PRIVATE -rdynamic)
endif()
