add_executable(cache_test key_test.cpp store_test.cpp tunings_test.cpp)
target_link_libraries(cache_test PRIVATE perch_cache GTest::gmock_main)
add_test(NAME cache COMMAND cache_test)
