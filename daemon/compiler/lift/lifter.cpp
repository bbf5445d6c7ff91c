#include "daemon/compiler/lift/lifter.h"

#include "daemon/compiler/assume/blank.h"
#include "daemon/compiler/assume/conditions.h"
#include "daemon/compiler/detect/links.h"
#include "daemon/compiler/detect/obstacles.h"
#include "daemon/compiler/lift/names.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace perch::compiler {
namespace {

// No real size or offset comes near these limits. Below them, index arithmetic has room in 64 bits.
constexpr unsigned widest_integer = 41;
constexpr unsigned widest_address = 49;

unsigned parameter_bits(const SCEV* parameter, ScalarEvolution& evolution) {
  bool address = SCEVExprContains(parameter, [](const SCEV* part) { return part->getType()->isPointerTy(); });
  return std::min(evolution.getSignedRange(parameter).getMinSignedBits(),
                  address ? widest_address : widest_integer);
}

bool is_used_afterwards(const Instruction& instruction, const polly::Scop& scop) {
  return any_of(instruction.uses(), [&](const Use& use) {
    const auto* user = cast<Instruction>(use.getUser());
    // With several ways out, the exit's phis are results in their own right.
    bool exit_phi = isa<PHINode>(user) && user->getParent() == scop.getExit();
    return !scop.contains(polly::getUseBlock(use)) || (exit_phi && scop.hasSingleExitEdge());
  });
}

} // namespace

Lifter::Lifter(polly::Scop& scop, Nest& nest, Site& site)
    : scop(scop), nest(nest), site(site), binder(scop, site), delinearised(delinearise(scop)),
      polly_parameters_(scop.getFullParamSpace()) {
  for (unsigned p = 0, size = count(polly_parameters_.dim(isl::dim::param)); p < size; ++p) {
    const auto* parameter = static_cast<const SCEV*>(polly_parameters_.dim_id(isl::dim::param, p).user());
    nest.parameters.push_back(
        {binder.input(binder.value(parameter)), parameter_bits(parameter, *scop.getSE())});
    site.parameter_names.push_back(source_name(*parameter));
  }
}

isl::set Lifter::adopt(const isl::set& set) const {
  isl::set adopted = set.align_params(polly_parameters_);
  for (unsigned p = 0; p < nest.parameters.size(); ++p)
    adopted = adopted.set_dim_id(isl::dim::param, p, numbered(nest.isl.get(), "p", p));
  return checked(adopted);
}

isl::map Lifter::adopt(const isl::map& map) const {
  return checked(adopt(map.wrap()).unwrap());
}

isl::pw_aff Lifter::adopt(const isl::pw_aff& function) const {
  isl_pw_aff* adopted = isl_pw_aff_align_params(function.copy(), polly_parameters_.copy());
  for (unsigned p = 0; p < nest.parameters.size(); ++p)
    adopted = isl_pw_aff_set_dim_id(adopted, isl_dim_param, p, numbered(nest.isl.get(), "p", p).release());
  return checked(isl::manage(isl_pw_aff_project_domain_on_params(adopted)));
}

unsigned Lifter::add_array(Array array, Value* named_after) {
  nest.arrays.push_back(std::move(array));
  site.array_names.push_back(source_name(*named_after));
  return nest.arrays.size() - 1;
}

unsigned Lifter::add_parameter(Value* bound, unsigned bits, std::string name) {
  const unsigned index = nest.parameters.size();
  nest.parameters.push_back({binder.input(bound), bits});
  site.parameter_names.push_back(std::move(name));
  polly_parameters_ = polly_parameters_.add_param(numbered(nest.isl.get(), "added", index));
  return index;
}

unsigned Lifter::add_scalar(Value* value, const std::optional<Slot>& slot) {
  Array scalar{.role = slot ? ArrayRole::memory : ArrayRole::scratch,
               .element_size =
                   static_cast<unsigned>(site.code->getDataLayout().getTypeAllocSize(value->getType())),
               .scalar = true,
               .live_out = slot && slot->result};
  if (slot)
    scalar.address = binder.input(binder.add_slot(*slot));
  return add_array(scalar, value);
}

unsigned Lifter::add_alarm() {
  Type* type = Type::getInt32Ty(site.code->getContext());
  Value* slot = binder.add_slot({type});
  binder.store(Constant::getNullValue(type), slot);
  nest.arrays.push_back(
      {.element_size = sizeof(std::uint32_t), .address = binder.input(slot), .alarm = true});
  site.array_names.emplace_back("the alarm");
  return nest.arrays.size() - 1;
}

unsigned Lifter::array(const polly::ScopArrayInfo& info) {
  if (const polly::ScopArrayInfo* principal = delinearised.same.lookup(&info))
    return array(*principal);
  if (auto known = arrays_.find(&info); known != arrays_.end())
    return known->second;
  Value* base = info.getBasePtr();
  if (info.isExitPHIKind())
    return results_.at(base);
  if (!info.isArrayKind()) {
    auto* phi = dyn_cast<PHINode>(base);
    bool enters = info.isPHIKind() && phi->getParent() == site.entry;
    return arrays_[&info] =
               add_scalar(base, enters ? std::optional(Slot{base->getType(), phi}) : std::nullopt);
  }

  if (base->getName() == alarm_name)
    return arrays_[&info] = add_alarm();
  return arrays_[&info] = add_memory(info, delinearised.shapes.lookup(&info));
}

unsigned Lifter::array(const polly::MemoryAccess& access) {
  auto view = delinearised.view_of.find(access.getAccessInstruction());
  if (view == delinearised.view_of.end())
    return array(*access.getScopArrayInfo());
  auto [known, is_new] = views_.try_emplace(view->second);
  if (is_new)
    known->second = add_memory(*access.getScopArrayInfo(), delinearised.views[view->second]);
  return known->second;
}

unsigned Lifter::add_memory(const polly::ScopArrayInfo& info, const Delinearised::Shape& shape) {
  Value* base = info.getBasePtr();
  if (base->getType()->getPointerAddressSpace() != 0)
    throw Decline("type", "the nest reaches memory through a segment or another address space");
  Array array{.element_size = static_cast<unsigned>(info.getElemSizeInBytes()),
              .address = binder.input(shape.origin ? binder.value(shape.origin) : binder.value(base)),
              .rank = static_cast<unsigned>(shape.rows.size() + 1)};
  if (info.getNumberOfDimensions() != 1)
    throw subscript_obstacle();
  for (const isl::pw_aff& row : shape.rows)
    array.rows.push_back(adopt(row));
  if (!shape.strides.empty()) {
    array.element_size = shape.element_size;
    array.rank = shape.strides.size();
    array.strides = binder.own_inputs(shape.strides);
  }
  auto linked = linked_pointers(*base, scop.getRegion());
  return add_array(array, linked.empty() ? base : linked.front());
}

void Lifter::lift_blanks() {
  if (none_of(nest.arrays, std::mem_fn(&Array::alarm)))
    return;
  ScalarEvolution& evolution = *scop.getSE();
  for (const polly::ScopArrayInfo* info : scop.arrays())
    if (auto known = arrays_.find(info); known != arrays_.end() && info->isArrayKind())
      if (Value* bytes = blank_bytes(*info->getBasePtr(), *site.entry, site.blocks, *scop.getDT()))
        nest.arrays[known->second].blank =
            binder.own_inputs({evolution.getUnknown(info->getBasePtr()), evolution.getUnknown(bytes)});
}

std::optional<unsigned> Lifter::result_array(Value* value) const {
  auto found = results_.find(value);
  return found == results_.end() ? std::nullopt : std::optional(found->second);
}

void Lifter::lift_results() {
  ScalarEvolution& evolution = *scop.getSE();
  Loop* around = polly::getLoopSurroundingScop(scop, *scop.getLI());
  for (BasicBlock* block : site.blocks)
    for (Instruction& instruction : *block) {
      if (!is_used_afterwards(instruction, scop))
        continue;
      Slot slot{instruction.getType(), nullptr, &instruction};
      // The host computes what it can, such as a counter's final value.
      Value* known = nullptr;
      if (binder.is_hoisted(&instruction))
        known = binder.value(&instruction);
      else if (polly::canSynthesize(&instruction, scop, &evolution, around))
        known = binder.value(evolution.getSCEVAtScope(&instruction, around));
      if (known)
        binder.store(known, binder.add_slot(slot));
      else
        results_[&instruction] = add_scalar(&instruction, slot);
    }
  if (!scop.hasSingleExitEdge())
    for (PHINode& phi : site.exit->phis())
      results_[&phi] = add_scalar(&phi, Slot{phi.getType(), nullptr, &phi});
}

void Lifter::lift_links() {
  for (const GlobalVariable& link : scop.getFunction().getParent()->globals()) {
    SmallSetVector<Value*, 4> bound;
    for (Value* pointer : linked_pointers(link, scop.getRegion()))
      bound.insert(binder.value(pointer));
    for (unsigned i = 1; i < bound.size(); ++i)
      nest.vetoes.push_back(binder.input(binder.builder().CreateICmpNE(bound[i], bound.front())));
  }
}

isl::set Lifter::where_needed(LoadInst& load) const {
  polly::InvariantEquivClassTy* loads = scop.lookupInvariantEquivClass(&load);
  if (!loads || loads->ExecutionContext.is_null())
    return nest.context;
  if (!linked_pointer(load))
    return adopt(loads->ExecutionContext);
  // Polly thinks that a link can always be read, and so does not ask when it is.
  isl::set needed = isl::set::empty(polly_parameters_);
  for (const polly::MemoryAccess* access : loads->InvariantAccesses)
    if (isl::set domain = scop.getDomainConditions(access->getAccessInstruction()->getParent());
        !domain.is_null())
      needed = needed.unite(domain.params().remove_divs());
  return adopt(needed.coalesce());
}

void Lifter::lift_early_loads() {
  // A hoisted load that nothing asked for may still decide a bound, if the nest overwrites it.
  for (polly::InvariantEquivClassTy& loads : scop.getInvariantAccesses())
    for (polly::MemoryAccess* access : loads.InvariantAccesses)
      binder.value(access->getAccessInstruction());

  for (const Binder::Load& load : binder.loads()) {
    Array watched{.role = ArrayRole::watched,
                  .element_size = static_cast<unsigned>(
                      load.source->getDataLayout().getTypeStoreSize(load.source->getType())),
                  .address = binder.input(load.address),
                  .live_out = false};
    isl::set needed = where_needed(*load.source);
    nest.early_loads.push_back({add_array(watched, load.source), binder.input(load.failed), needed});
  }
}

} // namespace perch::compiler
