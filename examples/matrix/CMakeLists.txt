add_executable(perch-example-matrix
  builtins.cpp compiler.cpp emitter.cpp expression_parser.cpp expressions.cpp jit.cpp lexer.cpp main.cpp
  operators.cpp parser.cpp runtime.cpp statements.cpp)
target_link_libraries(perch-example-matrix PRIVATE perch_orc Threads::Threads)
set_target_properties(perch-example-matrix PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
