find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(manual)

add_library(perch_search OBJECT tune/axes.cpp tune/search.cpp) # Apart, for its tests.

# Whatever this program loads delays `perch run`, so it reaches the daemon through the courier, and links
# SQLite and the C++ library statically: loading those two costs a tenth of lli's whole start.
add_executable(perch_cli
  break_even.cpp doctor_opencl.cpp gpu_choice.cpp kernels.cpp
  cache_bundle.cpp cache_verify.cpp explain_miss.cpp
  bench/baseline.cpp bench/bench.cpp bench/built_in.cpp bench/lab.cpp bench/peers.cpp bench/results.cpp
  cache.cpp compile.cpp doctor.cpp doctor_gpu.cpp explain.cpp fetch.cpp format.cpp main.cpp run.cpp status.cpp stop.cpp
  status_fleet.cpp status_json.cpp
  prefetch/database.cpp prefetch/job.cpp prefetch/pool.cpp prefetch/prefetch.cpp prefetch/watch.cpp prefetch/watcher.cpp
  tune/nest.cpp tune/options.cpp tune/progress.cpp tune/summary.cpp tune/tune.cpp tune/waiting.cpp tune/workshop.cpp)
target_sources(perch_cli PRIVATE documents.cpp)
target_sources(perch_cli PRIVATE doctor_sandbox.cpp replay.cpp)
target_link_libraries(perch_cli PRIVATE perch_worker_call)
set_target_properties(perch_cli PROPERTIES OUTPUT_NAME perch PERCH_STATIC_SQLITE ON)
target_link_options(perch_cli PRIVATE -static-libstdc++ -static-libgcc)
target_compile_definitions(perch_cli PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(perch_cli
  PRIVATE perch_cache perch_client_core perch_courier_link perch_manual perch_search perch_wrapper
          CLI11::CLI11 nlohmann_json::nlohmann_json)

# The host in which `perch bench cache` times libperch.
add_executable(perch-probe bench/probe.c)
target_link_libraries(perch-probe PRIVATE perch_client)
add_dependencies(perch_cli perch-probe)
