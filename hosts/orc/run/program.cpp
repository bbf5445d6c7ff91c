#include "hosts/orc/run/program.h"

#include "daemon/compiler/read/read.h"
#include "hosts/orc/layer/expose.h"
#include "hosts/orc/run/jit.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <cerrno>
#include <cstdlib>
#include <unistd.h>

namespace perch::run {
namespace {

constexpr std::string_view table_name = "perch.table";

template <typename Function>
Function* find_function(const orc::SymbolIndex& symbols, const std::string& name) {
  return reinterpret_cast<Function*>(symbols.at(name)->address);
}

} // namespace

Result<Program> build_program(std::string_view bytes, const std::function<void()>& on_accepted) {
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = read_module(bytes, *context);
  if (!module)
    return failure(module.error());
  name_unnamed_globals(**module);
  auto startup = take_startup(**module);
  if (!startup)
    return failure(startup.error());
  on_accepted();

  orc::expose(**module, table_name);
  adapt_declarations(**module);
  const auto table = compile_and_link(std::move(*module), std::move(context), table_name);
  if (!table)
    return failure(table.error());
  return Program{.symbols = static_cast<const orc::SymbolTable*>(*table), .startup = std::move(*startup)};
}

int run_program(const Program& program, std::span<char*> arguments) {
  const orc::SymbolIndex symbols = orc::index_by_name(*program.symbols);
  const int count = static_cast<int>(arguments.size());

  // Exit handlers run last to first, so these follow all that the program registers.
  for (const std::string& name : program.startup.destructors)
    std::atexit(find_function<void()>(symbols, name));
  errno = 0;
  // glibc gives constructors the arguments of main.
  for (const std::string& name : program.startup.constructors)
    find_function<void(int, char**, char**)>(symbols, name)(count, arguments.data(), environ);
  const int status =
      find_function<int(int, char**, char**)>(symbols, "main")(count, arguments.data(), environ);
  return program.startup.main_returns_status ? status : EXIT_SUCCESS;
}

} // namespace perch::run
