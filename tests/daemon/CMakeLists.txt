add_executable(stand_in_worker stand_in_worker.cpp)
set_target_properties(stand_in_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stand_in_worker PRIVATE perch_proto)

# What a test that includes fixture.h needs.
add_library(daemon_fixture INTERFACE)
target_compile_definitions(daemon_fixture INTERFACE PERCH_STAND_IN_WORKER="$<TARGET_FILE:stand_in_worker>")
target_link_libraries(daemon_fixture INTERFACE perch_cache perch_courier_link GTest::gmock_main)
add_dependencies(daemon_fixture stand_in_worker perchd perch-courier perch-worker)

add_executable(daemon_test compile_test.cpp lifetime_test.cpp priority_test.cpp retune_test.cpp)
target_link_libraries(daemon_test PRIVATE daemon_fixture)
add_test(NAME daemon COMMAND daemon_test)

add_executable(queue_test queue_test.cpp server_test.cpp turns_test.cpp)
target_link_libraries(queue_test PRIVATE daemon_fixture perch_grpc perch_rpc perch_service)
add_test(NAME daemon.queue COMMAND queue_test)
