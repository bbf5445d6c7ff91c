add_library(perch_courier_link STATIC courier.cpp)
target_link_libraries(perch_courier_link PUBLIC perch_proto perch_support)

add_executable(perch-courier dial.cpp errands.cpp main.cpp)
target_link_libraries(perch-courier PRIVATE perch_connection)
