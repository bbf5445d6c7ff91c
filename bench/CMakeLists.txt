add_executable(perch-bench-forks forks.cpp)
target_link_libraries(perch-bench-forks PRIVATE perch_client_threads)
add_dependencies(perch-bench-forks perch_threads)

add_executable(perch-bench-client client_cost.c)
target_include_directories(perch-bench-client PRIVATE ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(perch-bench-client PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(perch-bench-client perch_client)

add_executable(perch-bench-scale cache_scale.cpp)
target_link_libraries(perch-bench-scale PRIVATE perch_connection perch_courier_link)
add_dependencies(perch-bench-scale perch-courier perchd)

find_package(CLI11 REQUIRED)
add_executable(perch-bench-service service_load.cpp service_peer.cpp)
target_link_libraries(perch-bench-service PRIVATE perch_grpc CLI11::CLI11)
