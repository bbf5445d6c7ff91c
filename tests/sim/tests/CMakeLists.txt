find_program(PERCH_SIM_NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES bin)
find_program(PERCH_SIM_CLANG clang-22)
set(toolkits $ENV{CUDA_HOME} /usr/local/cuda ${PROJECT_BINARY_DIR}/cuda)
find_file(PERCH_SIM_LIBDEVICE libdevice.10.bc PATHS ${toolkits} PATH_SUFFIXES nvvm/libdevice)
find_path(PERCH_SIM_CUDA_INCLUDE cuda.h PATHS ${toolkits} PATH_SUFFIXES include)

# Builds kernels/SOURCE into NAME.ptx with the command that follows. Tests whose file is not built skip.
function(add_ptx name source)
  set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
  add_custom_command(OUTPUT ${name}.ptx
    COMMAND ${ARGN} -std=c++17 ${kernels}/${source} -o ${name}.ptx
    DEPENDS ${kernels}/${source} ${kernels}/portable.h ${kernels}/scalar.h ${kernels}/math_functions.h
    VERBATIM)
  target_sources(perch_sim_tests PRIVATE ${name}.ptx)
endfunction()

add_executable(perch_sim_tests
  call_test.cpp
  compiled_test.cpp driver_test.cpp flow_test.cpp gpu.cpp header_test.cpp instruction_test.cpp order_test.cpp
  process_test.cpp strictness_test.cpp)
set_target_properties(perch_sim_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(perch_sim_tests PRIVATE perch_sim GTest::gtest_main)
# Optimising the tests would take longer than running them.
target_compile_options(perch_sim_tests PRIVATE -O0 -ffp-contract=off)
target_compile_definitions(perch_sim_tests PRIVATE KERNEL_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
target_precompile_headers(perch_sim_tests PRIVATE <gtest/gtest.h>)
if(PERCH_SIM_CUDA_INCLUDE)
  target_include_directories(perch_sim_tests SYSTEM PRIVATE ${PERCH_SIM_CUDA_INCLUDE})
endif()

if(PERCH_SIM_NVCC AND PERCH_SIM_CUDA_INCLUDE)
  set(nvcc ${PERCH_SIM_NVCC} --ptx -arch=compute_75 --fmad=false -lineinfo)
  add_ptx(scalar_nvcc scalar.cu ${nvcc})
  add_ptx(math_nvcc math.cu ${nvcc})
  add_ptx(cooperative_nvcc cooperative.cu ${nvcc})
endif()

if(PERCH_SIM_CLANG)
  # Left to itself, clang takes the PTX version from a toolkit, and with none picks one that is too old.
  set(clang ${PERCH_SIM_CLANG} -x c++ --target=nvptx64-nvidia-cuda --cuda-feature=+ptx78 -S -ffp-contract=off
      -fno-exceptions)
  add_ptx(scalar_clang scalar.cu ${clang} -march=sm_80 -O3)
  add_ptx(scalar_clang_O0 scalar.cu ${clang} -march=sm_70 -O0)
  if(PERCH_SIM_LIBDEVICE)
    add_ptx(math_clang math.cu ${clang} -march=sm_70 -O2 -Xclang -mlink-builtin-bitcode -Xclang ${PERCH_SIM_LIBDEVICE})
  endif()
endif()

add_test(NAME sim COMMAND perch_sim_tests)
