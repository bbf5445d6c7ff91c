find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# Whatever this program loads delays `perch run`, so it reaches the daemon through the courier.
add_executable(perch_cli
  cache.cpp compile.cpp doctor.cpp doctor_gpu.cpp explain.cpp fetch.cpp format.cpp main.cpp run.cpp status.cpp stop.cpp)
set_target_properties(perch_cli PROPERTIES OUTPUT_NAME perch)
target_compile_definitions(perch_cli PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(perch_cli
  PRIVATE perch_cache perch_client_core perch_courier_link CLI11::CLI11 nlohmann_json::nlohmann_json)
