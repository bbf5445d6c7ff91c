find_package(PkgConfig REQUIRED)
pkg_check_modules(PERCH_GRPC REQUIRED IMPORTED_TARGET grpc++ protobuf)
pkg_check_modules(PERCH_OPERATIONS REQUIRED IMPORTED_TARGET libsystemd prometheus-cpp-pull tomlplusplus)
pkg_check_modules(PERCH_OPENSSL REQUIRED IMPORTED_TARGET libssl libcrypto)
pkg_check_modules(PERCH_HIREDIS REQUIRED IMPORTED_TARGET hiredis)
find_package(spdlog REQUIRED)
find_package(CLI11 REQUIRED)
find_program(PERCH_PROTOC protoc REQUIRED)
find_program(PERCH_GRPC_PLUGIN grpc_cpp_plugin REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
set(service ${generated}/proto/service)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${service}.pb.h ${service}.pb.cc ${service}.grpc.pb.h ${service}.grpc.pb.cc
  COMMAND ${PERCH_PROTOC} -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} --grpc_out ${generated}
          --plugin=protoc-gen-grpc=${PERCH_GRPC_PLUGIN} ${PROJECT_SOURCE_DIR}/proto/service.proto
  DEPENDS ${PROJECT_SOURCE_DIR}/proto/service.proto
  VERBATIM)

add_library(perch_log STATIC log.cpp)
target_link_libraries(perch_log PUBLIC perch_support spdlog::spdlog)

# What starts a worker. The command line does that too.
add_library(perch_worker_call STATIC sandbox/policy.cpp service/worker_call.cpp)
target_link_libraries(perch_worker_call PUBLIC perch_proto)

add_library(perch_service STATIC service/parts.cpp service/retune.cpp service/service.cpp service/turns.cpp
                                 service/worker.cpp)
target_sources(perch_service PRIVATE service/housekeeper.cpp)
target_sources(perch_service PRIVATE service/admission.cpp service/failure_memory.cpp service/jobs.cpp service/memory.cpp
                                     service/shares.cpp service/tally.cpp service/thread_pool.cpp service/tool_search.cpp)
target_sources(perch_service PRIVATE service/crashes.cpp service/distrust.cpp)
target_link_libraries(perch_service PUBLIC perch_worker_call)
target_compile_definitions(perch_service PUBLIC PERCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(perch_service PUBLIC perch_cache perch_log)

# Addresses, certificates and tokens.
add_library(perch_credentials STATIC rpc/endpoint.cpp rpc/listen_settings.cpp rpc/pem.cpp rpc/remote.cpp
                                     rpc/tokens.cpp)
target_link_libraries(perch_credentials PUBLIC perch_support PRIVATE PkgConfig::PERCH_OPENSSL)

# The calling side of the wire.
add_library(perch_connection STATIC
  rpc/connection.cpp rpc/runtime_directory.cpp rpc/socket.cpp ${service}.pb.cc ${service}.grpc.pb.cc)
target_include_directories(perch_connection SYSTEM PRIVATE ${generated})
target_link_libraries(perch_connection PUBLIC perch_cache perch_credentials PRIVATE PkgConfig::PERCH_GRPC)

target_sources(perch_service PRIVATE
  fleet/build_identity.cpp fleet/fleet.cpp fleet/leases.cpp fleet/miss.cpp fleet/redis.cpp fleet/redis_address.cpp
  fleet/redis_link.cpp fleet/replicas.cpp fleet/shared_entry.cpp fleet/upstreams.cpp)
target_link_libraries(perch_service PRIVATE perch_connection PkgConfig::PERCH_HIREDIS)

# The answering side.
find_library(PERCH_GRPC_REFLECTION grpc++_reflection HINTS ${PERCH_GRPC_LIBRARY_DIRS} REQUIRED)
add_library(perch_rpc STATIC rpc/answers.cpp rpc/call_loop.cpp rpc/callers.cpp rpc/listeners.cpp rpc/server.cpp)
target_include_directories(perch_rpc SYSTEM PRIVATE ${generated})
target_link_libraries(perch_rpc PUBLIC perch_connection PRIVATE perch_service ${PERCH_GRPC_REFLECTION} PkgConfig::PERCH_GRPC)

# For a benchmark or a test that makes gRPC's calls itself.
add_library(perch_grpc INTERFACE)
target_include_directories(perch_grpc SYSTEM INTERFACE ${generated})
target_link_libraries(perch_grpc INTERFACE perch_connection PkgConfig::PERCH_GRPC)

add_executable(perchd config/file.cpp config/setting.cpp config/sources.cpp doors.cpp main.cpp metrics.cpp
                      settings.cpp systemd.cpp)
target_sources(perchd PRIVATE group.cpp)
target_link_libraries(perchd PRIVATE perch_rpc perch_service CLI11::CLI11 PkgConfig::PERCH_OPERATIONS)
target_sources(perchd PRIVATE config/documents.cpp)
target_link_libraries(perchd PRIVATE perch_manual)
