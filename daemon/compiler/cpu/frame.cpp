#include "daemon/compiler/cpu/frame.h"

#include "daemon/compiler/cpu/statements.h"
#include "daemon/compiler/cpu/trial.h"
#include "daemon/compiler/emit/kernel.h"
#include "daemon/compiler/emit/runtime.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

// No loop that ends counts further than this.
constexpr double longest_count = 0x1p56;

isl::set over_axes(const isl::set& set) {
  return checked(bind_leading(set, count(set.tuple_dim()), "i").params());
}

/// Given a plain variable for a stride, LLVM vectorises the loop only for when it is one byte.
Value* disguised(IRBuilderBase& builder, Value* stride) {
  if (isa<Constant>(stride))
    return stride;
  return builder.CreateBinaryIntrinsic(Intrinsic::smax, stride, builder.getInt64(-INT64_MAX));
}

void separate_arrays(Function& function, const std::set<unsigned>& reused) {
  MDBuilder metadata(function.getContext());
  MDNode* domain = metadata.createAnonymousAliasScopeDomain();
  std::map<unsigned, Metadata*> scopes;
  for (const Instruction& instruction : instructions(function))
    if (std::optional<unsigned> array = array_of(instruction); array && !scopes.contains(*array))
      scopes[*array] = metadata.createAnonymousAliasScope(domain);
  for (Instruction& instruction : instructions(function))
    if (std::optional<unsigned> array = array_of(instruction)) {
      SmallVector<Metadata*> others(make_second_range(scopes));
      erase(others, scopes[*array]);
      instruction.setMetadata(LLVMContext::MD_alias_scope,
                              MDNode::get(function.getContext(), scopes[*array]));
      instruction.setMetadata(LLVMContext::MD_noalias, MDNode::get(function.getContext(), others));
      if (reused.contains(*array))
        instruction.setMetadata(LLVMContext::MD_access_group, nullptr);
    }
}

} // namespace

SmallVector<Value**> Known::values() {
  SmallVector<Value**> all{&inputs, &team, &written, &failed};
  append_range(all, make_pointer_range(make_second_range(counters)));
  append_range(all, make_pointer_range(extras));
  for (Place& place : make_second_range(places)) {
    all.push_back(&place.base);
    append_range(all, make_pointer_range(place.origins));
    append_range(all, make_pointer_range(place.strides));
  }
  for (std::vector<Span>& box : make_second_range(boxes))
    for (Span& span : box)
      all.append({&span.first, &span.count});
  for (auto& [start, step] : buffers)
    all.append({&start, &step});
  erase_if(all, [](Value** value) { return !*value || isa<Constant>(*value); });
  return all;
}

Frame::Frame(Output& output, const Twine& name, Type* result, ArrayRef<Type*> parameters)
    : output(output), model(output.model),
      function(Function::Create(FunctionType::get(result, parameters, false), GlobalValue::InternalLinkage,
                                name, output.module)),
      builder(BasicBlock::Create(output.module.getContext(), "entry", function)),
      expressions(builder,
                  [this](char letter, unsigned number) {
                    if (letter == 'h')
                      return Integer{known.counters.at(number), longest_count};
                    const Parameter& parameter = model.nest.parameters[number];
                    return parameter_value(parameter, inputs_[parameter.input]);
                  }),
      known{model.nest.context}, worker(word(0)) {
  function->setDoesNotThrow();
  function->addFnAttr(Attribute::NoInline);
  function->addFnAttr(generated_attribute);
}

void Frame::load_inputs() {
  for (unsigned i = 0; i < model.nest.inputs; ++i)
    inputs_.push_back(builder.CreateLoad(builder.getInt64Ty(), word_at(builder, known.inputs, i)));
}

// LLVM's own inliner would give each copy of a statement alias scopes of its own.
Function* Frame::finish() {
  if (alarm_)
    pass_alarm_on();
  for (CallInst* call : calls_)
    if (InlineFunctionInfo info; !InlineFunction(*call, info).isSuccess())
      decline_as_too_complex();
  lower_probes(*this);
  separate_arrays(*function, reused);
  return function;
}

Value* Frame::min(Value* a, Value* b) {
  return builder.CreateBinaryIntrinsic(Intrinsic::smin, a, b);
}

Value* Frame::max(Value* a, Value* b) {
  return builder.CreateBinaryIntrinsic(Intrinsic::smax, a, b);
}

void Frame::bind(const std::string& name, Value* value) {
  expressions.bind(name, {value, longest_count});
}

void Frame::assume(unsigned counter, const isl::set& values) {
  isl::set hull = values.simple_hull();
  isl::multi_id name(hull.space(), isl::id_list(numbered(hull.ctx(), "h", counter)));
  known.context = checked(known.context.intersect(hull.bind(name)));
}

Value* Frame::contains(const isl::set& parameters) {
  return expressions.contains(parameters, known.context);
}

Range Frame::range(const isl::set& set, unsigned dimension) {
  Span span = expressions.box(keep_dimensions(set, dimension, 1).remove_divs(), known.context).front();
  return {span.first, add(builder.CreateNSWAdd(span.first, span.count), -1)};
}

void Frame::loop(Range range, long step, function_ref<void(Value*)> body) {
  emit_loop(builder, range.first, range.last, word(step), body);
}

void Frame::bind_axes(ArrayRef<Value*> axes) {
  for (auto [d, axis] : enumerate(axes))
    bind("i" + std::to_string(d), axis);
}

isl::ast_expr Frame::expression_for(const isl::pw_aff& function, const isl::set& domain) const {
  isl::id_list names(function.ctx(), 0);
  for (unsigned d = 0; d < count(domain.tuple_dim()); ++d)
    names = names.add(numbered(function.ctx(), "i", d));
  isl::pw_aff bound = function.bind_domain(isl::multi_id(function.domain().space(), names));
  isl::set context = over_axes(domain).intersect(model.nest.context);
  bound = isl::manage(isl_pw_aff_align_params(bound.release(), context.space().release()));
  return checked(build_in(context, bound.space()).expr_from(bound));
}

Value* Frame::element(unsigned array, ArrayRef<Value*> subscripts) {
  const Place& place = known.places.at(array);
  Value* address = place.base;
  for (auto [subscript, origin, stride] : zip_equal(subscripts, place.origins, place.strides))
    if (stride)
      address = builder.CreatePtrAdd(
          address, builder.CreateMul(builder.CreateSub(subscript, origin), disguised(builder, stride)));
  return address;
}

Value* Frame::address(const Access& access, ArrayRef<Value*> axes) {
  std::vector<isl::ast_expr>& subscripts = output.subscripts[&access];
  if (subscripts.empty())
    for (const isl::pw_aff& subscript : access.subscripts)
      subscripts.push_back(expression_for(subscript, access.instances));
  bind_axes(axes);
  return element(access.array, map_to_vector(subscripts, [&](const isl::ast_expr& subscript) {
                   return expressions.word(expressions.integer(subscript));
                 }));
}

Value* Frame::argument(const Unit& unit, Operand operand, ArrayRef<Value*> axes) {
  bind_axes(axes);
  if (operand.kind == Operand::Kind::input)
    return inputs_[operand.index];
  if (operand.kind == Operand::Kind::iterator)
    return expressions.word(expressions.integer(expression_for(unit.iterators[operand.index], unit.domain)));

  // Stores that are not wanted go to a local that nothing reads, and vanish.
  const Access& access = unit.accesses[operand.index];
  if (model.nest.arrays[access.array].alarm)
    return own_alarm(access.array);
  if (holds(unit.domain.is_subset(access.instances)))
    return address(access, axes);
  Value* wanted =
      expressions.contains(over_axes(access.instances), over_axes(unit.domain).intersect(model.nest.context));
  return builder.CreateSelect(wanted, address(access, axes), new_local(builder, access.type));
}

// It becomes a register, so that the alarm is no obstacle to vectors or to threads.
Value* Frame::own_alarm(unsigned array) {
  if (!alarm_) {
    alarm_ = cast<Instruction>(new_local(builder, builder.getInt32Ty()));
    IRBuilder<>(alarm_->getParent(), std::next(alarm_->getIterator()))
        .CreateStore(builder.getInt32(0), alarm_);
    alarm_address_ = *model.nest.arrays[array].address;
  }
  return alarm_;
}

void Frame::pass_alarm_on() {
  auto last = find_if(*function, [](const BasicBlock& block) { return isa<ReturnInst>(block.back()); });
  builder.SetInsertPoint(&last->back());
  Value* raised = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), alarm_));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(raised, builder.GetInsertPoint(), /*Unreachable=*/false));
  builder.CreateStore(builder.getInt32(1), from_word(builder, inputs_[alarm_address_], builder.getPtrTy()))
      ->setAtomic(AtomicOrdering::Monotonic);
}

void Frame::call(const Unit& unit, ArrayRef<Value*> axes) {
  Function* callee = output.trying ? unit.trial : unit.function;
  if (!callee)
    return;
  SmallVector<Value*> arguments;
  for (auto [operand, parameter] : zip_first(unit.operands, callee->args()))
    arguments.push_back(parameter.use_empty() ? Constant::getNullValue(parameter.getType())
                                              : argument(unit, operand, axes));
  if (model.has_trial)
    arguments.push_back(unit.memo_bytes ? element(memos_of(model, unit), axes)
                                        : Constant::getNullValue(builder.getPtrTy()));
  calls_.push_back(builder.CreateCall(callee, arguments));
  calls_.back()->setMetadata(LLVMContext::MD_access_group, parallel_group);
}

Value* Frame::buffer(unsigned index) {
  auto [start, step] = known.buffers[index];
  return builder.CreatePtrAdd(start, builder.CreateMul(worker, step));
}

} // namespace perch::compiler::cpu
