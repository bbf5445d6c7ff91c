# libperch looks for perch-courier in ../bin. The tests use a copy of it that has a stand-in there.
set(stage ${CMAKE_CURRENT_BINARY_DIR}/stage)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
if(PERCH_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  add_compile_options(-fno-sanitize=function) # The simulator's functions are called through plainer types.
endif()

# It shares its host's C++ library, so that a test can make operator new fail.
add_library(client_test_stage SHARED)
target_link_libraries(client_test_stage PRIVATE perch_client_api)
target_link_options(client_test_stage PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${PROJECT_SOURCE_DIR}/client/exports.map)
set_target_properties(client_test_stage PROPERTIES OUTPUT_NAME perch SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${stage}/lib)

add_executable(client_test_courier parts/courier.cpp)
target_link_libraries(client_test_courier PRIVATE perch_proto)
set_target_properties(client_test_courier PROPERTIES OUTPUT_NAME perch-courier RUNTIME_OUTPUT_DIRECTORY ${stage}/bin)

# Generated code is never instrumented.
add_library(client_test_native MODULE parts/native.cpp)
target_compile_options(client_test_native PRIVATE -fno-sanitize=all -ffp-contract=off)

add_library(client_test_old_native MODULE parts/native.cpp)
target_compile_options(client_test_old_native PRIVATE -fno-sanitize=all -ffp-contract=off)
target_compile_definitions(client_test_old_native PRIVATE PERCH_CLAIMED_VERSION=1)

add_library(client_test_slow_driver MODULE parts/slow_driver.cpp)
target_link_libraries(client_test_slow_driver PRIVATE perch_sim)
target_link_options(client_test_slow_driver PRIVATE LINKER:--no-as-needed)

add_library(client_test_host STATIC parts/host.cpp parts/sample.cpp)
target_link_libraries(client_test_host PUBLIC perch_client perch_proto)
target_compile_definitions(client_test_host PUBLIC
  PERCH_SAMPLE_NATIVE="$<TARGET_FILE:client_test_native>"
  PERCH_SIMULATOR="$<TARGET_FILE:perch_sim>"
  PERCH_SLOW_DRIVER="$<TARGET_FILE:client_test_slow_driver>")
add_dependencies(client_test_host client_test_courier client_test_native client_test_slow_driver client_test_stage)

add_library(client_test_old_driver MODULE parts/old_driver.cpp)
target_compile_definitions(client_test_old_driver PRIVATE PERCH_SIMULATOR="$<TARGET_FILE:perch_sim>")
target_link_libraries(client_test_old_driver PRIVATE ${CMAKE_DL_LIBS})

add_executable(client_test_memory_scenarios parts/memory_scenarios.cpp)
target_link_libraries(client_test_memory_scenarios PRIVATE client_test_host)
target_compile_definitions(client_test_memory_scenarios PRIVATE
  PERCH_OLD_NATIVE="$<TARGET_FILE:client_test_old_native>")
add_dependencies(client_test_memory_scenarios client_test_old_native)

add_executable(client_test_scenarios parts/scenarios.cpp)
target_link_libraries(client_test_scenarios PRIVATE client_test_host Threads::Threads)

add_executable(client_test memory_faults_test.cpp memory_test.cpp residency_test.cpp unload_test.cpp
  api_test.cpp call_test.cpp cuda_header_test.cpp fetch_test.cpp guest_test.cpp runtime_test.cpp verify_test.cpp)
target_link_libraries(client_test PRIVATE client_test_host perch_client_core GTest::gmock_main)
target_compile_definitions(client_test PRIVATE
  PERCH_MEMORY_SCENARIOS="$<TARGET_FILE:client_test_memory_scenarios>"
  PERCH_OLD_DRIVER="$<TARGET_FILE:client_test_old_driver>"
  PERCH_SCENARIOS="$<TARGET_FILE:client_test_scenarios>" PERCH_STAGED_LIBRARY="${stage}/lib/libperch.so")
target_compile_options(client_test PRIVATE -O0) # Optimising the assertions takes longer than running them.
target_precompile_headers(client_test PRIVATE <gmock/gmock.h> <nlohmann/json.hpp>)
add_dependencies(client_test client_test_scenarios client_test_memory_scenarios client_test_old_driver)
set_target_properties(client_test client_test_scenarios client_test_memory_scenarios
  PROPERTIES BUILD_RPATH ${stage}/lib)

find_path(PERCH_CUDA_INCLUDE cuda.h PATHS ENV CUDA_HOME /usr/local/cuda ${PROJECT_BINARY_DIR}/cuda PATH_SUFFIXES include)
if(PERCH_CUDA_INCLUDE)
  target_include_directories(client_test SYSTEM PRIVATE ${PERCH_CUDA_INCLUDE})
  set_source_files_properties(cuda_header_test.cpp PROPERTIES COMPILE_DEFINITIONS PERCH_HAVE_CUDA_H)
endif()

add_executable(client_route_test experience_test.cpp model_test.cpp rates_test.cpp)
target_link_libraries(client_route_test PRIVATE perch_client_core GTest::gtest_main)
target_compile_options(client_route_test PRIVATE -O0)

# It finds the thread library in ../lib, as libperch does.
add_executable(client_threads_test crew_test.cpp workers_test.cpp)
target_link_libraries(client_threads_test PRIVATE perch_client_threads GTest::gtest_main)
target_compile_options(client_threads_test PRIVATE -O0)
set_target_properties(client_threads_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(client_threads_test perch_threads)
if(PERCH_SANITIZE MATCHES thread)
  target_compile_definitions(client_threads_test PRIVATE PERCH_FINDS_RACES)
endif()

add_executable(client_header_test header_test.c)
target_link_libraries(client_header_test PRIVATE perch_client)
target_compile_options(client_header_test PRIVATE -std=c99 -pedantic-errors)

add_test(NAME client COMMAND client_test --gtest_filter=-Guest.*:Faults.*:MemoryFaults.*)
add_test(NAME client_guest COMMAND client_test --gtest_filter=Guest.*:Faults.*)
add_test(NAME client_memory_faults COMMAND client_test --gtest_filter=MemoryFaults.*)
add_test(NAME client_route COMMAND client_route_test)
add_test(NAME client_threads COMMAND client_threads_test)
add_test(NAME client_header COMMAND client_header_test)

# The developer's own settings must not reach the tests.
foreach(name SERVER DEVICE WAIT_FOR_DEVICE VERIFY GPU_ARCH EXACT_MATH REASSOCIATE CHOICES SCHEDULE LIBDEVICE REPORT LOG DISABLE
             THREADS SCRATCH_MEMORY DEVICE_POOL PINNED_MEMORY TIME_KERNELS SIM_FAIL SIM_MEMORY SIM_STATS)
  set_property(TEST client client_guest client_memory_faults client_header APPEND PROPERTY ENVIRONMENT PERCH_${name}=)
endforeach()
