add_executable(support_test gpu_target_test.cpp process_test.cpp surroundings_test.cpp)
target_link_libraries(support_test PRIVATE perch_support GTest::gmock_main)
add_test(NAME support COMMAND support_test)
