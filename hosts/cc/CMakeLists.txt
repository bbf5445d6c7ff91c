find_package(nlohmann_json REQUIRED)

add_library(perch_cc_shared STATIC channel.cpp settings.cpp tuning_file.cpp)
target_link_libraries(perch_cc_shared PUBLIC perch_proto PRIVATE nlohmann_json::nlohmann_json)

if(PERCH_CLIENT_ONLY)
  set(llvm_programs /usr/lib/llvm-22/bin) # Where Debian has clang.
endif()
add_library(perch_wrapper STATIC compiler.cpp prefetch.cpp wrapper.cpp)
target_link_libraries(perch_wrapper PRIVATE perch_cc_shared)
target_compile_definitions(perch_wrapper PRIVATE
  PERCH_PLUGIN_FILE="libperch-plugin.so" PERCH_LLVM_MAJOR="22" PERCH_LLVM_PROGRAMS="${llvm_programs}")

if(PERCH_CLIENT_ONLY)
  return()
endif()

# Objects share a runtime by its name, so the name changes whenever artifacts do.
file(STRINGS ${PROJECT_SOURCE_DIR}/proto/request.h codegen_version REGEX "codegen_version = ")
string(REGEX REPLACE ".* = ([0-9]+).*" "\\1" codegen_version "${codegen_version}")
set(runtime_soname libperch-embedded.so.${codegen_version})

# Programs carry this, so it keeps only what loading from bytes reaches, and needs only the C library.
add_library(perch_embedded MODULE runtime/load.cpp runtime/no_daemon.cpp)
target_link_libraries(perch_embedded PRIVATE perch_client_api)
string(LENGTH "${PERCH_SANITIZE}" sanitized) # The list itself has commas.
target_link_options(perch_embedded PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--strip-all LINKER:--gc-sections LINKER:-z,nodelete
  $<$<NOT:$<BOOL:${sanitized}>>:LINKER:-z,defs>
  LINKER:-soname,${runtime_soname} LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map)
set_target_properties(perch_embedded PROPERTIES OUTPUT_NAME perch-embedded PERCH_NO_SQLITE ON SKIP_BUILD_RPATH ON
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map)

# LLVM's symbols are those of the compiler that loads it. A second libLLVM would abort a static one.
add_library(perch_plugin MODULE
  plugin/offload.cpp plugin/plugin.cpp plugin/remarks.cpp plugin/replacement.cpp plugin/survey.cpp)
target_include_directories(perch_plugin SYSTEM PRIVATE $<TARGET_PROPERTY:perch::llvm,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(perch_plugin PRIVATE perch_cache perch_cc_shared perch_courier_link)
target_compile_definitions(perch_plugin PRIVATE
  PERCH_RUNTIME_FILE="libperch-embedded.so" PERCH_RUNTIME_SONAME="${runtime_soname}")
set_target_properties(perch_plugin PROPERTIES OUTPUT_NAME perch-plugin)
add_dependencies(perch_plugin perch_embedded)
