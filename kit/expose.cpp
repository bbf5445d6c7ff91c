// perch-kit-expose MODULE OUTPUT: does to a module what `perch run` does before compiling it, so that a
// program built ahead of time from OUTPUT can swap in an artifact of MODULE.
#include "hosts/orc/layer/expose.h"
#include "daemon/compiler/read/read.h"
#include "hosts/orc/run/static_libc.h"
#include "kit/table_name.h"
#include "support/files.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/raw_ostream.h>

namespace {

perch::Result<std::string> exposed_bitcode(const std::string& bytes) {
  llvm::LLVMContext context;
  const auto module = perch::read_module(bytes, context);
  if (!module)
    return perch::failure(module.error());
  perch::orc::name_unnamed_values(**module);
  std::vector<perch::orc::Exposed> values = perch::orc::all_definitions(**module);
  for (const perch::run::NamedAddress& symbol : perch::run::static_libc_symbols())
    if (llvm::GlobalValue* value = (*module)->getNamedValue(symbol.name); value && value->isDeclaration())
      values.push_back({value});
  perch::orc::expose(**module, perch::kit::table_name, values);
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(**module, stream);
  return bitcode;
}

} // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    llvm::errs() << "usage: perch-kit-expose MODULE OUTPUT\n";
    return 2;
  }
  const auto write = [&](const std::string& bitcode) { return perch::write_file(argv[2], bitcode); };
  const auto written = perch::read_file(argv[1]).and_then(exposed_bitcode).and_then(write);
  if (!written)
    llvm::errs() << "perch-kit-expose: " << written.error() << '\n';
  return written ? 0 : 1;
}
