#include "daemon/compiler/cpu/cpu.h"

#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/emit/walker.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned long emit_quota = 5'000'000;

Function* new_function(Module& module, FunctionType* type, const Twine& name) {
  Function* function = Function::Create(type, GlobalValue::InternalLinkage, name, module);
  function->setDoesNotThrow();
  function->addFnAttr(generated_attribute);
  return function;
}

Function* copy_into(Module& module, const Function& original) {
  Function* copy = new_function(module, original.getFunctionType(), "perch.statement");
  ValueToValueMapTy values;
  for (auto [from, to] : zip_equal(original.args(), copy->args()))
    values[&from] = &to;
  for (const Function& callee : *original.getParent())
    if (callee.isDeclaration())
      values[&callee] =
          module.getOrInsertFunction(callee.getName(), callee.getFunctionType(), callee.getAttributes())
              .getCallee();
  SmallVector<ReturnInst*> returns;
  CloneFunctionInto(copy, &original, values, CloneFunctionChangeType::ClonedModule, returns);
  copy->setLinkage(GlobalValue::InternalLinkage);
  copy->addFnAttr(generated_attribute);
  copy->addFnAttr(Attribute::AlwaysInline);
  for (Instruction& instruction : instructions(*copy))
    if (isa<LoadInst, StoreInst>(instruction))
      setLoadStoreAlignment(&instruction, Align(1));
  return copy;
}

} // namespace

CpuCode compile_for_cpu(const Nest& nest, const Dependences&, const Site& site, const CompileOptions&,
                        unsigned region) {
  set_quota(nest.isl.get(), emit_quota);
  for (const Array& array : nest.arrays)
    if (!array.scalar && (!array.address || array.rows.size() + 1 != array.rank))
      throw Decline("private array", "the nest has a private array");
  Module& module = *site.code;
  IRBuilder<> builder(module.getContext());
  Type* pointer = builder.getPtrTy();
  Type* word = builder.getInt64Ty();
  CpuCode code{.threaded = std::vector<bool>(nest.statements.size()), .exact = nest.exact};
  code.description = {describe(nest), {site.loops.size(), "runs in order on the CPU"}};
  code.scratch_bytes =
      new_function(module, FunctionType::get(word, {pointer, word}, false), "perch.scratch." + Twine(region));
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", code.scratch_bytes));
  builder.CreateRet(builder.getInt64(0));

  code.run = new_function(module, FunctionType::get(builder.getVoidTy(), {pointer, pointer}, false),
                          "perch.cpu." + Twine(region));
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "entry", code.run));
  std::vector<Value*> inputs;
  for (unsigned i = 0; i < nest.inputs; ++i)
    inputs.push_back(builder.CreateLoad(word, word_at(builder, code.run->getArg(0), i)));
  Expressions expressions(builder, [&](char, unsigned p) {
    return parameter_value(nest.parameters[p], inputs[nest.parameters[p].input]);
  });
  std::map<unsigned, Value*> cells;
  auto leaf = [&](unsigned number, ArrayRef<Integer> iterators) {
    const Statement& statement = nest.statements[number];
    for (auto [d, iterator] : enumerate(iterators))
      expressions.bind("i" + std::to_string(d), iterator);
    auto bound = [&](const isl::set& set) { return bind_leading(set, iterators.size(), "i").params(); };
    isl::set context = bound(statement.domain).intersect(nest.context);
    auto address = [&](const Access& access) -> Value* {
      const Array& array = nest.arrays[access.array];
      if (!array.address)
        return cells[access.array] =
                   cells[access.array] ? cells[access.array] : new_local(builder, access.type);
      Value* index = builder.getInt64(0);
      for (auto [d, subscript] : enumerate(access.subscripts)) {
        if (d > 0)
          index =
              builder.CreateMul(index, expressions.word(expressions.evaluate(array.rows[d - 1], context)));
        isl::set value =
            bind_leading(isl::map::from_pw_aff(subscript).wrap().flatten(), iterators.size(), "i");
        index = builder.CreateAdd(index, expressions.word(expressions.evaluate(value.dim_min(0), context)));
      }
      return builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), array.element_size),
                               from_word(builder, inputs[*array.address], pointer), index);
    };
    SmallVector<Value*> arguments;
    for (auto [kind, index] : statement.operands) {
      if (kind == Operand::Kind::iterator || kind == Operand::Kind::input) {
        arguments.push_back(kind == Operand::Kind::input ? inputs[index]
                                                         : expressions.word(iterators[index]));
        continue;
      }
      const Access& access = statement.accesses[index];
      Value* place = new_local(builder, access.type);
      if (kind == Operand::Kind::address && !holds(access.instances.is_empty()))
        place = holds(statement.domain.is_subset(access.instances))
                    ? address(access)
                    : builder.CreateSelect(expressions.contains(bound(access.instances), context),
                                           address(access), place);
      arguments.push_back(place);
    }
    builder.CreateCall(copy_into(module, *statement.function), arguments);
  };
  walk(checked(build_in(nest.context, nest.context.space()).node_from(nest.source_order)), expressions, leaf);
  builder.CreateRetVoid();
  return code;
}

} // namespace perch::compiler
