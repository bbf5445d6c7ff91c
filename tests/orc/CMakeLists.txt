add_executable(orc_test layer_test.cpp wrapper_test.cpp)
target_link_libraries(orc_test PRIVATE perch_orc perch_courier_link GTest::gmock_main)
target_compile_options(orc_test PRIVATE -O0)
add_dependencies(orc_test perchd perch-courier perch-worker)
add_test(NAME orc COMMAND orc_test)

# A host may be written in C++17, with no exceptions, and have none of Perch's other folders.
add_library(orc_shipped OBJECT ${PROJECT_SOURCE_DIR}/hosts/orc/layer/binding.cpp)
set_target_properties(orc_shipped PROPERTIES CXX_STANDARD 17 EXPORT_COMPILE_COMMANDS OFF
                      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/client/include)
target_compile_options(orc_shipped PRIVATE -O0 -fno-exceptions -fno-rtti -pedantic-errors)
