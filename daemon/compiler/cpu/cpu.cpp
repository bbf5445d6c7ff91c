// The CPU's steps, in order: model, plan, storage, code.

#include "daemon/compiler/cpu/cpu.h"

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/cpu/explain.h"
#include "daemon/compiler/cpu/statements.h"
#include "daemon/compiler/cpu/trial.h"
#include "daemon/compiler/nest/passes.h"

#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace perch::compiler {
namespace cpu {
namespace {

constexpr unsigned long model_quota = 2'000'000;
constexpr unsigned long plan_quota = 4'000'000;
constexpr unsigned long emit_quota = 5'000'000;

bool is_fork(const Node& node) {
  return node.kind == Node::Kind::threads || node.kind == Node::Kind::wavefront;
}

/// Plain loops are what the original has too.
bool has_gain(const Node& node) {
  return is_fork(node) || node.vector || node.product || node.kind == Node::Kind::jam ||
         any_of(node.children, has_gain);
}

/// A round guess, for a first call's route. The part that gains most is mostly the deepest.
std::uint16_t speed_percent(const Node& node) {
  std::uint16_t speed = node.product ? 1600 : node.vector || node.kind == Node::Kind::jam ? 200 : 125;
  for (const Node& child : node.children)
    speed = std::max(speed, speed_percent(child));
  return speed;
}

/// The counters of the loops around a fork, and its own diagonal.
isl::set calls_of(const Model& model, const Node& fork, ArrayRef<const Node*> around) {
  const isl::set& domain = model.units[fork.anchor].domain;
  auto number = [&](const Dimension& dimension) {
    return value_on(dimension.row, fork.anchor, domain.space()).scale_down(dimension.size).floor();
  };
  isl::map counters = isl::map::from_domain(domain.remove_divs());
  for (const Node* node : around)
    if (node->kind == Node::Kind::loop)
      counters = counters.flat_range_product(number(node->dimensions[0]).as_map());
  if (fork.kind == Node::Kind::wavefront)
    counters =
        counters.flat_range_product(number(fork.dimensions[0]).add(number(fork.dimensions[1])).as_map());
  return checked(counters.range().remove_divs().coalesce());
}

/// Normalising left llvm.fmuladd only where the original fuses, and then the processor can.
void keep_fusing(const Model& model, Module& module) {
  auto fuses = [](const Function& function) {
    return function.getIntrinsicID() == Intrinsic::fmuladd && !function.use_empty();
  };
  if (!model.machine.fuses && any_of(module, fuses))
    for (Function& function : module)
      if (!function.isDeclaration())
        function.addFnAttr("target-features", "+fma");
}

/// What is irregular pays only on threads. And a trial covers one run of a parallel loop, since it cannot see
/// what an earlier run stores.
void check_irregular(const Model& model, const Node& root) {
  for_each_node(root, [&](const Node& node, ArrayRef<const Node*> around) {
    auto any_unit = [&](auto test) {
      return any_of(node.parts, [&](const Part& part) { return test(model.units[part.unit]); });
    };
    auto repeats = [](const Node* outer) { return outer->kind != Node::Kind::sequence; };
    const bool alone =
        node.children.empty() && none_of(around, [](const Node* outer) { return is_fork(*outer); });
    if ((alone && any_unit(std::mem_fn(&Unit::uneven))) ||
        (model.nest.roams && is_fork(node) &&
         (node.kind == Node::Kind::wavefront || any_of(around, repeats))))
      throw Decline("sequential", "each iteration depends on an earlier one",
                    "make the loop around the irregular part parallel");
  });
}

struct Draft {
  CpuCode code;
  bool gains = false;
  std::unique_ptr<Module> module;
};

Draft draft(const Nest& nest, const Dependences& dependences, const Site& site, const CompileOptions& options,
            Node (*planner)(const Model&)) {
  Draft draft{.module = std::make_unique<Module>("cpu", site.code->getContext())};
  draft.module->setTargetTriple(site.code->getTargetTriple());
  draft.module->setDataLayout(site.code->getDataLayout());
  // Some of isl's steps swallow the error, so each step's allowance is checked after it.
  auto next_step = [&](unsigned long quota) {
    if (out_of_quota(nest.isl.get()))
      decline_as_too_complex();
    set_quota(nest.isl.get(), quota);
  };
  set_quota(nest.isl.get(), model_quota);
  Model model = model_of(nest, dependences, options, *draft.module);
  next_step(plan_quota);
  Node root = planner(model);
  check_irregular(model, root);
  draft.gains = has_gain(root);
  Output output{model, *draft.module, assign_storage(model, root)};

  next_step(emit_quota);
  CpuCode& code = draft.code;
  code.run = emit_run(output, root, "perch.cpu");
  code.scratch_bytes = emit_scratch_bytes(output, "perch.scratch");
  if (model.has_trial)
    code.trial = emit_trial(output, root);
  code.exact = model.exact;
  code.speed_percent = speed_percent(root);
  code.description = explain(model, site, root);
  code.threaded.resize(model.units.size());
  for_each_node(root, [&](const Node& node, ArrayRef<const Node*> around) {
    if (!is_fork(node))
      return;
    code.forks.push_back(calls_of(model, node, around));
    for (const Part& part : node.parts)
      code.threaded[part.unit] = true;
  });
  next_step(emit_quota);

  keep_fusing(model, *draft.module);
  for (const Unit& unit : model.units) {
    unit.function->eraseFromParent();
    if (unit.trial)
      unit.trial->eraseFromParent();
  }
  verify_generated(*draft.module);
  return draft;
}

} // namespace
} // namespace cpu

CpuCode compile_for_cpu(const Nest& nest, const Dependences& dependences, const Site& site,
                        const CompileOptions& options) {
  cpu::Draft draft;
  try {
    draft = cpu::draft(nest, dependences, site, options, cpu::plan_nest);
  } catch (const Decline& why) {
    if (!options.force || why.reason != "too complex")
      throw;
    draft = cpu::draft(nest, dependences, site, options, cpu::plan_in_order);
  }
  if (!draft.gains && !options.force)
    throw Decline("sequential",
                  "each iteration depends on the one before, so the CPU has no better order for them",
                  "remove the dependence, or allow sums to be reassociated")
        .finally();

  // The linker would drop internal functions that nothing calls yet.
  CpuCode& code = draft.code;
  std::map<Function**, std::string> names;
  for (Function** function : {&code.run, &code.scratch_bytes, &code.trial}) {
    if (!*function)
      continue;
    (*function)->setLinkage(GlobalValue::ExternalLinkage);
    names[function] = (*function)->getName();
  }
  if (Linker::linkModules(*site.code, std::move(draft.module)))
    throw std::runtime_error("the CPU's code does not link with its region");
  for (const auto& [function, name] : names) {
    *function = site.code->getFunction(name);
    (*function)->setLinkage(GlobalValue::InternalLinkage);
  }
  return std::move(code);
}

} // namespace perch::compiler
