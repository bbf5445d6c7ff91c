add_executable(perch-bench-forks forks.cpp)
target_link_libraries(perch-bench-forks PRIVATE perch_client_threads)
add_dependencies(perch-bench-forks perch_threads)
