// A host that uses LLVM, protobuf and SQLite, before, while and after libperch gets its module.
#include "tests/guest/host.h"

#include <google/protobuf/wrappers.pb.h>
#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <sqlite3.h>

namespace {

void use_libraries() {
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(ir, ir_size, "module", 1);
  LLVMModuleRef module = nullptr;
  REQUIRE(LLVMParseIRInContext2(context, buffer, &module, nullptr) == 0 &&
          LLVMGetNamedFunction(module, "kernel"));
  LLVMDisposeMemoryBuffer(buffer);
  LLVMContextDispose(context);

  google::protobuf::StringValue sent;
  google::protobuf::StringValue received;
  sent.set_value(ir);
  REQUIRE(received.ParseFromString(sent.SerializeAsString()) && received.value() == ir);
  REQUIRE(received.GetDescriptor()->name() == "StringValue");

  sqlite3* database = nullptr;
  REQUIRE(sqlite3_open(":memory:", &database) == SQLITE_OK);
  REQUIRE(sqlite3_exec(database, "CREATE TABLE t (x); INSERT INTO t VALUES (1)", nullptr, nullptr, nullptr) ==
          SQLITE_OK);
  REQUIRE(sqlite3_close(database) == SQLITE_OK);
}

} // namespace

int main(int argc, char** argv) {
  REQUIRE(argc == 3);
  start(argv[1]);
  use_libraries();
  perch_module* const module = submit();
  do
    use_libraries();
  while (perch_wait(module, 10) == PERCH_PENDING);
  REQUIRE(is_right(await_kernel(module), 100) && reports(module, argv[2]));
  use_libraries();
  perch_close(client);
}
