// A kernel strides over the box of its launch's points, and for each runs the part of the schedule that is
// placed there. The point's coordinates are parameters to isl, so the code is right for any grid and block.

#include "daemon/compiler/emit/kernel.h"

#include "daemon/compiler/emit/walker.h"
#include "daemon/compiler/nest/open_function.h"

#include <llvm/IR/IntrinsicsNVPTX.h>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned global_address_space = 1;
constexpr unsigned most_parameters = 512; // The driver takes 4 KB.

// No loop that ends counts further than this.
constexpr double longest_count = 0x1p56;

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

/// The same function, with the statement's iterators as the parameters i0, i1, and so on.
isl::pw_aff bind_iterators(const isl::pw_aff& function) {
  unsigned first = count(function.dim(isl::dim::param));
  unsigned iterators = count(function.dim(isl::dim::in));
  isl_pw_aff* bound = isl_pw_aff_move_dims(function.copy(), isl_dim_param, first, isl_dim_in, 0, iterators);
  for (unsigned d = 0; d < iterators; ++d)
    bound =
        isl_pw_aff_set_dim_id(bound, isl_dim_param, first + d, numbered(function.ctx(), "i", d).release());
  return checked(isl::manage(isl_pw_aff_project_domain_on_params(bound)));
}

isl::set bind_all(const isl::set& set, const std::string& prefix) {
  return checked(bind_leading(set, count(set.tuple_dim()), prefix).params());
}

class KernelEmitter {
public:
  using Kind = KernelParameter::Kind;

  KernelEmitter(const Nest& nest, const Plan& plan, const Kernel& kernel, const std::string& name)
      : nest_(nest), plan_(plan), kernel_(kernel), function_(*nest.code, name), builder_(function_.builder()),
        expressions_(builder_, [this](char letter, unsigned number) { return outer_value(letter, number); }) {
  }

  std::vector<KernelParameter> run() {
    stride_over(kernel_.dimensions);
    if (parameters_.size() > most_parameters)
      throw Decline("parameters", "the nest uses more arrays and values than a kernel can take",
                    "split it into smaller nests");
    Function* function = function_.finish();
    function->setCallingConv(CallingConv::PTX_Kernel);
    auto block = block_shape(kernel_);
    function->addFnAttr("nvvm.maxntid", std::to_string(block[0] * block[1] * block[2]));
    // Each array and mask has device memory of its own.
    for (Argument& argument : function->args())
      if (argument.getType()->isPointerTy())
        argument.addAttr(Attribute::NoAlias);
    return parameters_;
  }

private:
  Value* parameter(KernelParameter which) {
    Value*& value = values_[which];
    if (!value) {
      bool pointer = which.kind == Kind::device || which.kind == Kind::mask;
      value = function_.add_parameter(pointer ? static_cast<Type*>(builder_.getPtrTy(global_address_space))
                                              : builder_.getInt64Ty());
      parameters_.push_back(which);
    }
    return value;
  }

  double magnitude(unsigned dimension) const {
    auto [least, greatest] = range_of(nest_, kernel_.points, dimension);
    return std::min(std::max(std::abs(least), std::abs(greatest)), longest_count);
  }

  Integer outer_value(char letter, unsigned number) {
    Integer value = letter == 'h' ? Integer{parameter({Kind::host_counter, number}), magnitude(number)}
                                  : parameter_value(nest_.parameters[number],
                                                    parameter({Kind::input, nest_.parameters[number].input}));
    expressions_.bind(letter + std::to_string(number), value);
    return value;
  }

  void stride_over(unsigned dimensions) {
    if (dimensions == 0)
      return walk(thread_code(), expressions_, [&](unsigned statement, ArrayRef<Integer> iterators) {
        call(nest_.statements[statement], iterators);
      });
    unsigned d = dimensions - 1;
    auto read = [&](Intrinsic::ID id) {
      return builder_.CreateZExt(builder_.CreateIntrinsic(id, {}), builder_.getInt64Ty());
    };
    Value* threads = read(axes[d].threads);
    Value* before = builder_.CreateMul(read(axes[d].block), threads);
    Value* own = builder_.CreateAdd(before, read(axes[d].thread));
    Value* step = builder_.CreateMul(read(axes[d].blocks), threads);
    emit_loop(builder_, own, builder_.CreateSub(parameter({Kind::extent, d}), builder_.getInt64(1)), step,
              [&](Value* offset) {
                expressions_.bind("t" + std::to_string(d),
                                  {builder_.CreateNSWAdd(parameter({Kind::first, d}), offset),
                                   magnitude(kernel_.host_depth() + d)});
                stride_over(d);
              });
  }

  /// The schedule, cut down to the instances that are placed at [h0, ..., t0, ...].
  isl::ast_node thread_code() const {
    isl::set launch = bind_leading(kernel_.points, kernel_.host_depth(), "h");
    isl::set context = nest_.context;
    if (count(launch.n_basic_set()) == 1)
      context = context.intersect(bind_all(box_around(launch), "t").remove_divs().simple_hull());

    isl::union_set instances = isl::union_set::empty(nest_.isl.get());
    for (const isl::map& place : maps_of(kernel_.place)) {
      isl::set own = bind_leading(bind_leading(place.reverse().wrap().flatten(), kernel_.host_depth(), "h"),
                                  kernel_.dimensions, "t");
      instances = instances.unite(own.set_tuple_id(place.domain_tuple_id()));
    }
    isl::space space = instances.space().align_params(context.space());
    return checked(
        build_in(context, space).node_from(plan_.schedule.align_params(space).intersect_domain(instances)));
  }

  void call(const Statement& statement, ArrayRef<Integer> iterators) {
    for (auto [d, iterator] : enumerate(iterators))
      expressions_.bind("i" + std::to_string(d), iterator);
    isl::set context = bind_all(statement.domain, "i").intersect(nest_.context);
    SmallVector<Value*> arguments;
    for (auto [kind, index] : statement.operands)
      switch (kind) {
      case Operand::Kind::iterator:
        arguments.push_back(expressions_.word(iterators[index]));
        break;
      case Operand::Kind::input:
        arguments.push_back(parameter({Kind::input, index}));
        break;
      case Operand::Kind::address:
      case Operand::Kind::mask:
        arguments.push_back(
            pointer(statement, statement.accesses[index], kind == Operand::Kind::mask, context));
        break;
      }
    builder_.CreateCall(statement.function, arguments);
  }

  /// Stores that are not wanted go to a local that nothing reads, and vanish once the statement is inlined.
  Value* pointer(const Statement& statement, const Access& access, bool mask, const isl::set& context) {
    const Placement& placement = plan_.placements[access.array];
    Value* unwanted = new_local(builder_, access.type);
    if (holds(access.instances.is_empty()) || (mask && !placement.info.masked))
      return unwanted;

    Value* wanted = nullptr;
    if (placement.on_device) {
      Value* origin = parameter({mask ? Kind::mask : Kind::device, access.array});
      Type* element = ArrayType::get(builder_.getInt8Ty(), mask ? 1 : placement.info.element_size);
      wanted = builder_.CreateAddrSpaceCast(
          builder_.CreateGEP(element, origin, element_index(access, context)), builder_.getPtrTy());
    } else {
      Value*& cell = registers_[access.array];
      wanted = cell = cell ? cell : new_local(builder_, access.type);
    }
    if (holds(statement.domain.is_subset(access.instances)))
      return wanted;
    return builder_.CreateSelect(expressions_.contains(bind_all(access.instances, "i"), context), wanted,
                                 unwanted);
  }

  Value* element_index(const Access& access, const isl::set& context) {
    Value* index = builder_.getInt64(0);
    for (auto [d, subscript] : enumerate(access.subscripts)) {
      Value* term = expressions_.word(expressions_.evaluate(bind_iterators(subscript), context));
      if (d + 1 < access.subscripts.size())
        term = builder_.CreateMul(term, parameter({Kind::stride, access.array, static_cast<unsigned>(d)}));
      index = builder_.CreateAdd(index, term);
    }
    return index;
  }

  const Nest& nest_;
  const Plan& plan_;
  const Kernel& kernel_;
  OpenFunction function_;
  IRBuilder<>& builder_;
  Expressions expressions_;
  std::vector<KernelParameter> parameters_;
  std::map<KernelParameter, Value*> values_;
  std::map<unsigned, Value*> registers_;
};

} // namespace

unsigned first_variant(ArrayRef<DeviceKernel> all, unsigned kernel) {
  return std::ranges::find(all, kernel, &DeviceKernel::kernel) - all.begin();
}

Integer parameter_value(const Parameter& parameter, Value* word) {
  return {word, std::ldexp(1.0, static_cast<int>(parameter.bits) - 1)};
}

std::vector<KernelParameter> emit_kernel(const Nest& nest, const Plan& plan, const Kernel& kernel,
                                         const std::string& name) {
  return KernelEmitter(nest, plan, kernel, name).run();
}

} // namespace perch::compiler
