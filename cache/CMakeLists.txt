find_package(SQLite3 REQUIRED)
find_library(PERCH_SQLITE_ARCHIVE libsqlite3.a)

# libperch takes from the archive only what a hit needs, which is the first line.
add_library(perch_cache STATIC
  database.cpp hit_log.cpp key.cpp provenance.cpp schema.cpp sharing.cpp store.cpp tunings.cpp
  bundle.cpp connections.cpp entries.cpp eviction.cpp export.cpp failures.cpp import.cpp inventory.cpp key_fields.cpp
  migrations.cpp miss.cpp parts.cpp seal.cpp upkeep.cpp uses.cpp verify.cpp writer.cpp)
target_include_directories(perch_cache SYSTEM PRIVATE ${SQLite3_INCLUDE_DIRS})

# A program that must start quickly sets PERCH_STATIC_SQLITE. Debian's archive cannot go into a shared library.
set(wants_archive "$<AND:$<BOOL:${PERCH_SQLITE_ARCHIVE}>,$<BOOL:$<TARGET_PROPERTY:PERCH_STATIC_SQLITE>>>")
# One that has the linker drop all the code that uses it sets PERCH_NO_SQLITE.
set(wants_sqlite "$<NOT:$<BOOL:$<TARGET_PROPERTY:PERCH_NO_SQLITE>>>")
target_link_libraries(perch_cache
  PUBLIC perch_proto perch_support
  INTERFACE $<${wants_sqlite}:$<IF:${wants_archive},${PERCH_SQLITE_ARCHIVE},SQLite::SQLite3>>)
