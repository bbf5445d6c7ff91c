add_library(perch_read STATIC read/gpu_arch.cpp read/read.cpp)
target_link_libraries(perch_read PUBLIC perch::llvm perch_support)
