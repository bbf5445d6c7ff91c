add_executable(cache_test
  bundle_test.cpp key_test.cpp migrations_test.cpp miss_test.cpp recent_test.cpp store_test.cpp
  tunings_test.cpp upkeep_test.cpp)
target_link_libraries(cache_test PRIVATE perch_cache GTest::gmock_main)
add_test(NAME cache COMMAND cache_test)
