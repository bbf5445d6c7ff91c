find_package(SQLite3 REQUIRED)

add_library(perch_cache STATIC
  database.cpp hit_log.cpp inventory.cpp key.cpp provenance.cpp schema.cpp store.cpp writer.cpp)
target_link_libraries(perch_cache PUBLIC perch_proto perch_support PRIVATE SQLite::SQLite3)
