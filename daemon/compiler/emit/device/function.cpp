#include "daemon/compiler/emit/device/function.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned global_address_space = 1;
constexpr unsigned shared_address_space = 3;
constexpr unsigned most_parameters = 512; // The driver takes 4 KB.

// No loop that ends counts further than this.
constexpr double longest_count = 0x1p56;

// More than any tile's length, and than the padding of any row.
constexpr double slack = 0x1p20;

struct Axis {
  Intrinsic::ID thread, threads, block, blocks;
};
constexpr Axis axes[] = {
    {Intrinsic::nvvm_read_ptx_sreg_tid_x, Intrinsic::nvvm_read_ptx_sreg_ntid_x,
     Intrinsic::nvvm_read_ptx_sreg_ctaid_x, Intrinsic::nvvm_read_ptx_sreg_nctaid_x},
    {Intrinsic::nvvm_read_ptx_sreg_tid_y, Intrinsic::nvvm_read_ptx_sreg_ntid_y,
     Intrinsic::nvvm_read_ptx_sreg_ctaid_y, Intrinsic::nvvm_read_ptx_sreg_nctaid_y},
    {Intrinsic::nvvm_read_ptx_sreg_tid_z, Intrinsic::nvvm_read_ptx_sreg_ntid_z,
     Intrinsic::nvvm_read_ptx_sreg_ctaid_z, Intrinsic::nvvm_read_ptx_sreg_nctaid_z},
};

} // namespace

isl::set bind_all(const isl::set& set, const std::string& prefix) {
  return checked(bind_leading(set, count(set.tuple_dim()), prefix).params());
}

isl::pw_aff bind_arguments(const isl::pw_aff& function, const std::string& prefix) {
  unsigned first = count(function.dim(isl::dim::param));
  unsigned arguments = count(function.dim(isl::dim::in));
  isl_pw_aff* bound = isl_pw_aff_move_dims(function.copy(), isl_dim_param, first, isl_dim_in, 0, arguments);
  for (unsigned d = 0; d < arguments; ++d)
    bound =
        isl_pw_aff_set_dim_id(bound, isl_dim_param, first + d, numbered(function.ctx(), prefix, d).release());
  return checked(isl::manage(isl_pw_aff_project_domain_on_params(bound)));
}

DeviceFunction::DeviceFunction(const Nest& nest, const Plan& plan, unsigned kernel, unsigned variant,
                               const std::string& name)
    : function_(*nest.code, name), nest(nest), plan(plan), kernel(plan.kernels[kernel]),
      variant(this->kernel.variants[variant]), builder(function_.builder()),
      expressions(
          builder,
          [this](char letter, unsigned number) {
            if (letter == 'h')
              return bounded({Kind::host_counter, number}, magnitude_of(number));
            const Parameter& own = this->nest.parameters[number];
            return bounded({Kind::input, own.input}, parameter_value(own, nullptr).magnitude);
          },
          this->variant.narrow),
      result_{kernel, variant} {}

DeviceKernel DeviceFunction::finish() {
  if (result_.parameters.size() > most_parameters)
    throw Decline("parameters", "the nest uses more arrays and values than a kernel can take",
                  "split it into smaller nests");
  Function* function = function_.finish();
  function->setCallingConv(CallingConv::PTX_Kernel);
  function->setConvergent();
  if (variant.exact_block)
    function->addFnAttr("nvvm.reqntid", fmt::to_string(fmt::join(variant.block(), ",")));
  else
    function->addFnAttr("nvvm.maxntid", std::to_string(variant.shape.all_threads()));
  // Left to itself, ptxas spills a few values to fit one more block.
  function->addFnAttr("nvvm.minctasm", "1");
  // Each array and mask has device memory of its own.
  for (Argument& argument : function->args())
    if (argument.getType()->isPointerTy())
      argument.addAttr(Attribute::NoAlias);
  return result_;
}

Value* DeviceFunction::parameter(KernelParameter which) {
  Value*& value = values_[which];
  if (!value) {
    bool pointer = which.kind == Kind::device || which.kind == Kind::mask;
    value = function_.add_parameter(pointer ? static_cast<Type*>(builder.getPtrTy(global_address_space))
                                            : builder.getInt64Ty());
    result_.parameters.push_back(which);
  }
  return value;
}

Integer DeviceFunction::bounded(KernelParameter which, double magnitude) {
  if (!variant.narrow || magnitude <= narrow_limit)
    return {parameter(which), magnitude};
  result_.narrowed.insert(which);
  return {parameter(which), narrow_limit};
}

double DeviceFunction::magnitude_of(unsigned coordinate) {
  auto [known, is_new] = magnitudes_.try_emplace(coordinate);
  if (is_new) {
    auto [least, greatest] = range_of(nest, kernel.points, coordinate);
    known->second = std::min(std::max(std::abs(least), std::abs(greatest)), longest_count);
  }
  return known->second;
}

Integer DeviceFunction::first(unsigned dimension) {
  return bounded({Kind::first, dimension}, magnitude_of(kernel.host_depth() + dimension) + slack);
}

Integer DeviceFunction::extent(unsigned dimension) {
  return bounded({Kind::extent, dimension}, 2 * (magnitude_of(kernel.host_depth() + dimension) + slack));
}

Integer DeviceFunction::point_at(unsigned dimension, Value* offset) {
  Integer start = first(dimension);
  Integer point = expressions.add(start, {offset, extent(dimension).magnitude + slack});
  return {point.value, start.magnitude + slack};
}

Value* DeviceFunction::thread(unsigned dimension) {
  return builder.CreateIntrinsic(axes[dimension].thread, {});
}

Value* DeviceFunction::threads(unsigned dimension) {
  return builder.CreateIntrinsic(axes[dimension].threads, {});
}

Value* DeviceFunction::block(unsigned dimension) {
  return builder.CreateIntrinsic(axes[dimension].block, {});
}

Value* DeviceFunction::blocks(unsigned dimension) {
  return builder.CreateIntrinsic(axes[dimension].blocks, {});
}

Value* DeviceFunction::thread_in_block() {
  Value* number = builder.getInt32(0);
  for (unsigned d = 3; d-- > 0;) {
    number = builder.CreateNSWMul(number, builder.getInt32(variant.block()[d]));
    number = builder.CreateNSWAdd(number, thread(d));
  }
  return number;
}

void DeviceFunction::barrier() {
  builder.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {builder.getInt32(0)});
}

Value* DeviceFunction::shared_memory() {
  if (shared_)
    return shared_;
  Type* type = ArrayType::get(builder.getInt8Ty(), variant.shared_bytes());
  auto* memory =
      new GlobalVariable(*nest.code, type, false, GlobalValue::InternalLinkage, PoisonValue::get(type),
                         fmt::format("stages_k{}_v{}", result_.kernel, result_.variant), nullptr,
                         GlobalValue::NotThreadLocal, shared_address_space);
  memory->setAlignment(Align(widest_access));
  return shared_ = memory;
}

Integer DeviceFunction::stride(unsigned array, unsigned dimension) {
  KernelParameter which{Kind::stride, array, dimension};
  auto [known, is_new] = stride_magnitudes_.try_emplace(which, variant.narrow ? 1 : longest_count);
  for (unsigned d = dimension + 1; is_new && variant.narrow && d < nest.arrays[array].rank; ++d) {
    auto [least, greatest] = range_of(nest, plan.placements[array].held, d);
    known->second *= greatest - least + 1 + widest_access;
  }
  return bounded(which, known->second);
}

// The sum wraps, as abi::Array allows. A product of two narrow numbers is one instruction.
Value* DeviceFunction::address(unsigned array, ArrayRef<Integer> subscripts, bool mask) {
  auto word = [&](Integer integer) {
    return expressions.word({expressions.widen(integer, integer.magnitude), integer.magnitude});
  };
  Value* index = word(subscripts.back());
  for (auto [d, subscript] : enumerate(subscripts.drop_back()))
    index = builder.CreateAdd(builder.CreateMul(word(subscript), word(stride(array, d))), index);
  Type* element = ArrayType::get(builder.getInt8Ty(), mask ? 1 : plan.placements[array].info.element_size);
  return builder.CreateGEP(element, parameter({mask ? Kind::mask : Kind::device, array}), index);
}

void DeviceFunction::call(unsigned index, ArrayRef<Integer> iterators, Diversion diversion) {
  const Statement& statement = nest.statements[index];
  for (auto [d, iterator] : enumerate(iterators))
    expressions.bind('i', d, iterator);
  SmallVector<Value*> arguments;
  for (auto [kind, own] : statement.operands)
    switch (kind) {
    case Operand::Kind::iterator:
      arguments.push_back(expressions.word(iterators[own]));
      break;
    case Operand::Kind::input:
      arguments.push_back(parameter({Kind::input, own}));
      break;
    case Operand::Kind::address:
    case Operand::Kind::mask:
      arguments.push_back(pointer(statement, own, kind == Operand::Kind::mask, diversion));
      break;
    }
  builder.CreateCall(statement.function, arguments);
}

DeviceFunction::Compiled& DeviceFunction::compiled(const Statement& statement, const Access& access) {
  auto [known, is_new] = accesses_.try_emplace(&access);
  if (is_new) {
    known->second.never = holds(access.instances.is_empty());
    if (!holds(statement.domain.is_subset(access.instances)))
      known->second.only_if =
          test_for(bind_all(access.instances, "i"), bind_all(statement.domain, "i").intersect(nest.context));
  }
  return known->second;
}

Value* DeviceFunction::unwanted(Type* type) {
  Value*& local = unwanted_[type];
  return local = local ? local : new_local(builder, type);
}

Value* DeviceFunction::pointer(const Statement& statement, unsigned index, bool mask, Diversion diversion) {
  const Access& access = statement.accesses[index];
  Compiled& own = compiled(statement, access);
  Value* nowhere = unwanted(access.type);
  Value* wanted = own.never ? nullptr : diversion(index, mask);
  if (own.never || (!wanted && mask && !plan.placements[access.array].info.masked))
    return nowhere;
  if (!wanted) {
    for (const isl::pw_aff& subscript : drop_begin(access.subscripts, own.subscripts.size()))
      own.subscripts.push_back(expression_for(bind_arguments(subscript, "i"),
                                              bind_all(statement.domain, "i").intersect(nest.context)));
    SmallVector<Integer> subscripts;
    for (const isl::ast_expr& subscript : own.subscripts)
      subscripts.push_back(expressions.integer(subscript));
    wanted = builder.CreateAddrSpaceCast(address(access.array, subscripts, mask), builder.getPtrTy());
  }
  return own.only_if ? builder.CreateSelect(expressions.condition(*own.only_if), wanted, nowhere) : wanted;
}

} // namespace perch::compiler
