find_program(PERCH_PROTOC protoc REQUIRED)

add_executable(proto_test agreement_test.cpp choices_test.cpp codec_test.cpp)
target_compile_definitions(proto_test PRIVATE
  PERCH_PROTOC="${PERCH_PROTOC}" PERCH_PROTO_FOLDER="${PROJECT_SOURCE_DIR}/proto")
target_link_libraries(proto_test PRIVATE perch_proto GTest::gmock_main)
add_test(NAME proto COMMAND proto_test)
