# Code is generated from the .proto files only where libprotobuf may go: daemon/rpc and the tests.
add_library(perch_proto STATIC
  artifact.cpp cache_change.cpp choice_flags.cpp choices.cpp control.cpp device_module.cpp frame.cpp opencl_target.cpp part.cpp request.cpp tuning.cpp)
target_sources(perch_proto PRIVATE calls.cpp reproducer.cpp)
target_link_libraries(perch_proto PUBLIC perch_support)
