add_subdirectory(courier)

# Apart, so that ThreadSanitizer's build is small.
add_library(perch_client_threads STATIC
  cpu/crew.cpp cpu/deal.cpp cpu/exit_gate.cpp
  cpu/habits.cpp cpu/quota.cpp cpu/scratch.cpp cpu/team.cpp cpu/workers.cpp
  guest/gate.cpp guest/log.cpp guest/process.cpp guest/sync.cpp)
target_link_libraries(perch_client_threads PUBLIC perch_support ${CMAKE_DL_LIBS} Threads::Threads)

set(cuda_sources cuda/allocation.cpp cuda/device.cpp cuda/driver.cpp cuda/graphs.cpp cuda/lane.cpp cuda/module.cpp)

# Only the headers are needed: the ICD loader is opened at run time.
find_path(PERCH_OPENCL_INCLUDE CL/cl.h REQUIRED)
set(opencl_sources opencl/binaries.cpp opencl/build.cpp opencl/context.cpp opencl/icd.cpp opencl/queue.cpp
  opencl/signals.cpp opencl/survey.cpp)

# All but the C API, so that tests can reach inside.
add_library(perch_client_core STATIC
  device/device.cpp device/gate.cpp device/pool.cpp device/program.cpp device/selection.cpp device/session.cpp
  ${cuda_sources} ${opencl_sources}
  runtime/device_copy.cpp runtime/kept.cpp runtime/mirror.cpp runtime/residence.cpp runtime/residency.cpp
  runtime/copy_team.cpp runtime/upload.cpp runtime/whereabouts.cpp
  fetch/bell.cpp fetch/cache_visit.cpp fetch/calls.cpp fetch/desk.cpp fetch/exchange.cpp fetch/job.cpp
  fetch/retirement.cpp guest/sealed_file.cpp guest/variables.cpp
  fetch/fetch.cpp fetch/instance.cpp fetch/library.cpp fetch/memo.cpp
  prefetch/sources.cpp
  route/break_even.cpp route/dispatch.cpp route/experience.cpp route/machine.cpp route/measure.cpp
  route/measure_cpu.cpp route/measure_gpu.cpp route/model.cpp route/rates_file.cpp route/stopwatch.cpp
  runtime/cpu_call.cpp runtime/gpu_call.cpp runtime/shadow.cpp runtime/small_calls.cpp
  tuning/device_name.cpp tuning/family.cpp tuning/hot.cpp tuning/renewal.cpp
  runtime/copy.cpp runtime/guard.cpp runtime/layout.cpp runtime/offload.cpp
  runtime/region.cpp runtime/shape.cpp runtime/table.cpp runtime/verify.cpp)
target_link_libraries(perch_client_core
  PUBLIC perch_cache perch_client_threads perch_courier_link perch_proto)
target_include_directories(perch_client_core SYSTEM PUBLIC ${PERCH_OPENCL_INCLUDE})
if(PERCH_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # The driver's functions are called through our own types, which match theirs in layout but not in name.
  set_source_files_properties(${cuda_sources} kernels/code.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=function)
endif()

# The runtime that `perch cc` embeds is made of these too, less the functions that it never calls.
add_library(perch_client_api OBJECT
  api/kernels.cpp api/report_kernels.cpp
  kernels/arrays.cpp kernels/check.cpp kernels/code.cpp kernels/run.cpp kernels/state.cpp kernels/variables.cpp
  api/client.cpp api/error.cpp api/json.cpp api/memory.cpp api/module.cpp api/perch.cpp api/report.cpp
  api/module_options.cpp api/prefetch.cpp api/rebind.cpp prefetch/queue.cpp
  api/report_remarks.cpp api/report_routes.cpp api/report_tuning.cpp api/settings.cpp api/unload.cpp)
target_include_directories(perch_client_api PUBLIC include)
target_compile_definitions(perch_client_api PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
target_compile_options(perch_client_api PRIVATE -ffunction-sections)
target_link_libraries(perch_client_api PUBLIC perch_client_core)

add_library(perch_client SHARED)
target_include_directories(perch_client PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(perch_client PRIVATE perch_client_api)
# The C API only grows, so SOVERSION stays as it is.
set_target_properties(perch_client PROPERTIES
  OUTPUT_NAME perch EXPORT_NAME perch SOVERSION 0 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# Its threads, its exit handlers and the functions that it handed out all outlive a dlclose.
target_link_options(perch_client PRIVATE
  LINKER:-z,nodelete LINKER:--gc-sections LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
if(NOT PERCH_SANITIZE)
  # Loading the whole C++ library would add a megabyte to a host that is written in C. Binding at load time
  # takes that work out of the first submit.
  target_link_options(perch_client PRIVATE -static-libstdc++ LINKER:-z,now)
  include(CheckLinkerFlag)
  set(layout ${CMAKE_CURRENT_SOURCE_DIR}/rare_code.ld)
  check_linker_flag(CXX LINKER:-T,${layout} PERCH_LINKER_TAKES_LAYOUT)
  if(PERCH_LINKER_TAKES_LAYOUT)
    target_link_options(perch_client PRIVATE LINKER:-T,${layout})
    set_property(TARGET perch_client APPEND PROPERTY LINK_DEPENDS ${layout})
  endif()
  # Nearly all of libperch becomes resident, so what no call of a replacement runs is compiled to be small.
  set(small "$<$<CONFIG:Release>:-Os>")
  foreach(target perch_cache perch_client_api perch_courier_link perch_proto perch_support)
    target_compile_options(${target} PRIVATE ${small} -ffunction-sections)
  endforeach()
  set_property(SOURCE cuda/driver.cpp fetch/desk.cpp fetch/exchange.cpp fetch/fetch.cpp fetch/instance.cpp
    fetch/job.cpp fetch/library.cpp route/break_even.cpp route/measure_gpu.cpp route/rates_file.cpp
    tuning/renewal.cpp ${opencl_sources} APPEND PROPERTY COMPILE_OPTIONS ${small})
endif()

# libperch loads this, and through it oneTBB, when a call first needs threads. A sanitizer that cannot see into
# oneTBB would take each task's hand-over for a race.
find_package(TBB REQUIRED)
add_library(perch_threads MODULE cpu/tbb.cpp)
target_link_libraries(perch_threads PRIVATE TBB::tbb)
target_compile_options(perch_threads PRIVATE -fno-sanitize=all)
set_target_properties(perch_threads PROPERTIES OUTPUT_NAME perch-threads)
add_dependencies(perch_client perch_threads)
