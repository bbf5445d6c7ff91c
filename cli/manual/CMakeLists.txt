add_library(perch_manual STATIC command.cpp completion.cpp man.cpp)
target_compile_definitions(perch_manual PRIVATE PERCH_VERSION="${PROJECT_VERSION}")
target_compile_options(perch_manual PRIVATE -O1) # It runs once, and all its code is in string operations.
target_link_libraries(perch_manual PUBLIC perch_support)
