# The stand-in CUDA driver. It shares no code with the rest of Perch, and is never installed.
add_library(perch_sim SHARED
  core/fault.cpp core/footprint.cpp core/handover.cpp core/history.cpp core/memory.cpp
  driver/allocation.cpp driver/call.cpp driver/capture.cpp driver/context.cpp driver/copy.cpp driver/device.cpp
  driver/graph.cpp driver/launch.cpp driver/module.cpp driver/queue.cpp driver/stream.cpp
  isa/bits.cpp isa/collective.cpp isa/compare.cpp isa/control.cpp isa/convert.cpp isa/decode.cpp isa/half.cpp
  isa/integer.cpp isa/memory.cpp isa/move.cpp isa/real.cpp
  machine/access.cpp machine/launch.cpp machine/services.cpp machine/warp.cpp
  ptx/body.cpp ptx/declaration.cpp ptx/flow.cpp ptx/module.cpp ptx/scope.cpp ptx/statement.cpp ptx/tokens.cpp)
set_target_properties(perch_sim PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/sim
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_options(perch_sim PRIVATE -ffp-contract=off -fno-math-errno)
# It stays loaded after dlclose, so that the totals cover the whole process.
target_link_options(perch_sim PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(perch_sim PRIVATE Threads::Threads)
target_precompile_headers(perch_sim PRIVATE
  <algorithm> <chrono> <cmath> <deque> <functional> <map> <memory> <optional> <set> <string> <unordered_map> <vector>)

add_subdirectory(tests)
