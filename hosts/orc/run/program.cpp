#include "hosts/orc/run/program.h"

#include "daemon/compiler/read/read.h"
#include "hosts/orc/run/jit.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

#include <cerrno>
#include <cstdlib>
#include <unistd.h>

namespace perch::run {
namespace {

constexpr std::string_view list_name = "perch.startup";

/// Defines Program::functions. Any of them may be internal, so the JIT could not be asked for them by name.
void list_functions(llvm::Module& module, const Startup& startup) {
  std::vector<llvm::Constant*> functions{module.getNamedValue("main")};
  for (const std::string& name : llvm::concat<const std::string>(startup.constructors, startup.destructors))
    functions.push_back(module.getNamedValue(name));
  llvm::Constant* list = llvm::ConstantStruct::getAnon(functions);
  module.insertGlobalVariable(new llvm::GlobalVariable(list->getType(), /*isConstant=*/true,
                                                       llvm::GlobalValue::ExternalLinkage, list, list_name));
}

} // namespace

Result<Program> build_program(std::string_view bytes, std::shared_ptr<orc::Binding> binding,
                              const std::function<void()>& on_accepted) {
  auto context = std::make_unique<llvm::LLVMContext>();
  auto module = read_module(bytes, *context);
  if (!module)
    return failure(module.error());
  name_unnamed_globals(**module);
  auto startup = take_startup(**module);
  if (!startup)
    return failure(startup.error());
  on_accepted();

  list_functions(**module, *startup);
  adapt_declarations(**module);
  const auto list = compile_and_link(std::move(*module), std::move(context), std::move(binding), list_name);
  if (!list)
    return failure(list.error());
  return Program{.functions = static_cast<void* const*>(*list), .startup = std::move(*startup)};
}

int run_program(const Program& program, std::span<char*> arguments) {
  const std::span constructors(program.functions + 1, program.startup.constructors.size());
  const std::span destructors(constructors.end(), program.startup.destructors.size());
  const int count = static_cast<int>(arguments.size());

  // Exit handlers run last to first, so these follow all that the program registers.
  for (void* destructor : destructors)
    std::atexit(reinterpret_cast<void (*)()>(destructor));
  errno = 0;
  // glibc gives constructors the arguments of main.
  for (void* constructor : constructors)
    reinterpret_cast<void (*)(int, char**, char**)>(constructor)(count, arguments.data(), environ);
  const int status =
      reinterpret_cast<int (*)(int, char**, char**)>(program.functions[0])(count, arguments.data(), environ);
  return program.startup.main_returns_status ? status : EXIT_SUCCESS;
}

} // namespace perch::run
