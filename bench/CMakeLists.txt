add_executable(perch-bench-forks forks.cpp)
target_link_libraries(perch-bench-forks PRIVATE perch_client_threads)
add_dependencies(perch-bench-forks perch_threads)

add_executable(perch-bench-client client_cost.c)
target_include_directories(perch-bench-client PRIVATE ${PROJECT_SOURCE_DIR}/client/include)
target_link_libraries(perch-bench-client PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(perch-bench-client perch_client)
