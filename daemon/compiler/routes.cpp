#include "daemon/compiler/routes.h"

#include "daemon/compiler/analyse/sequential.h"
#include "daemon/compiler/choose/chooser.h"
#include "daemon/compiler/emit/device_code.h"
#include "daemon/compiler/emit/emit.h"
#include "daemon/compiler/emit/host.h"
#include "daemon/compiler/map/map.h"
#include "daemon/compiler/map/placement.h"
#include "daemon/compiler/nest/passes.h"
#include "daemon/compiler/reuse/region.h"
#include "daemon/compiler/schedule/schedule.h"
#include "proto/abi.h"

namespace perch::compiler {
namespace {

constexpr unsigned long host_quota = 5'000'000;

/// Its gate would send every call to the original, and a program would carry the runtime for nothing.
void check_worth_embedding(const Nest& nest) {
  double operations = 0;
  for (const Statement& statement : nest.statements)
    operations += statement.uneven ? abi::fewest_operations
                                   : most_points(nest, statement.domain, 0) * statement.operations;
  if (operations < abi::fewest_operations)
    throw Decline("too small", "the nest is too small to gain", "--perch-force takes it anyway").finally();
}

class Router {
public:
  Router(Lifted& lifted, Wanted wanted, const RouteTools& tools)
      : lifted_(lifted), nest_(lifted.nest), site_(lifted.site), wanted_(wanted), tools_(&tools),
        exchanges_(tools.chooser.exchanges()), claims_(tools.chooser.parallel_claims(site_)) {}

  Routed run(unsigned region) && {
    const Wanted asked = wanted_;
    // A jscop file speaks of the dependences in the source's terms, so then analysis cannot be skipped.
    if (exchanges_)
      for_both([&] { analyse_nest(); });
    Routed routed;
    try {
      Writer key;
      add_to_key(key, nest_, exchanges_, claims_, wanted_, routed_, dependences_);
      routed = find_or_compile(lifted_, std::move(key), region, *tools_, [&](const RouteTools& tools) {
        tools_ = &tools;
        if (!exchanges_)
          for_both([&] { analyse_nest(); });
        for_both([&] { generate(); });
        return std::move(routed_);
      });
    } catch (const Decline& why) {
      decline_rest(routed, asked, why);
    }
    return routed;
  }

private:
  void analyse_nest() {
    if (const CompileOptions& options = tools_->target.options; options.embed && !options.force)
      check_worth_embedding(nest_);
    for_gpu([&] {
      if (nest_.roams)
        throw Decline("subscript",
                      "the loop " + site_.roaming + "; such indirect reads can run only on the CPU");
      check_for_gpu(nest_, tools_->target);
    });
    if (!wanted_.gpu && !wanted_.cpu)
      return;
    dependences_ = analyse(nest_, site_, tools_->target.options);
    if (exchanges_)
      tools_->chooser.exchange(nest_, site_, dependences_);
    routed_.doubts = check_claims(nest_, site_, dependences_, claims_);
    tools_->show("analyse", [&] { return describe(nest_) + describe(dependences_); });
  }

  void generate() {
    separate_addresses(nest_, site_);

    // The CPU copies the statements, so it comes before the GPU lowers them.
    for_gpu([&] { plan_gpu(); });
    attempt(wanted_.cpu, routed_.cpu, [&] { compile_cpu(); });
    for_gpu([&] { emit_with_gpu(); });
    if (!wanted_.gpu && wanted_.cpu)
      emit_host({describe_memory(), {}, cpu_code()});
  }

  void attempt(bool& wanted, Verdict& verdict, llvm::function_ref<void()> step) {
    try {
      if (wanted)
        step();
    } catch (const Decline& why) {
      wanted = false;
      verdict = {.declined =
                     why.reason == "sequential" ? blame_variable(why, nest_, site_, dependences_) : why};
    }
  }

  void for_both(llvm::function_ref<void()> step) {
    try {
      if (wanted_.gpu || wanted_.cpu)
        step();
    } catch (const Decline& why) {
      decline_rest(routed_, std::exchange(wanted_, {false, false}), why);
    }
  }

  void for_gpu(llvm::function_ref<void()> step) { attempt(wanted_.gpu, routed_.gpu, step); }

  void plan_gpu() {
    isl::schedule order = schedule(nest_, dependences_);
    tools_->show("schedule", [&] { return text(order) + "\n"; });
    const CompileOptions& options = tools_->target.options;
    plan_ = map_to_gpu(nest_, dependences_, order, block_limits(options.gpu_arch), options.force);
    tools_->show("map", [&] { return describe(nest_, site_, plan_).plan; });
  }

  void compile_cpu() {
    cpu_ = compile_for_cpu(nest_, dependences_, site_, tools_->target.options);
    routed_.cpu.taken = cpu_.description;
    tools_->show("cpu", [&] { return cpu_.description.plan + text(*site_.code); });
  }

  const CpuCode* cpu_code() const { return wanted_.cpu ? &cpu_ : nullptr; }

  void emit_with_gpu() {
    Emitted emitted = emit(nest_, site_, plan_, tools_->target, tools_->back_end);
    routed_.info = std::move(emitted.info);
    set_quota(nest_.isl.get(), host_quota);
    routed_.gpu.taken = describe(nest_, site_, plan_);
    emit_host({plan_, emitted.kernels, cpu_code()});
  }

  /// The runtime needs the caller's arrays even with no GPU: to check for overlap, and to verify.
  const Plan& describe_memory() {
    set_quota(nest_.isl.get(), host_quota);
    plan_ = {};
    routed_.info = {};
    for (auto [index, array] : llvm::enumerate(nest_.arrays)) {
      Placement placement = array.role == ArrayRole::scratch ? Placement{.on_device = false}
                                                             : place(nest_, dependences_, plan_, index);
      if (placement.on_device)
        routed_.info.arrays.emplace_back(placement.info).name = site_.array_names[index];
      plan_.placements.push_back(std::move(placement));
    }
    return plan_;
  }

  void emit_host(const Routes& routes) {
    set_quota(nest_.isl.get(), host_quota);
    routed_.function = emit_region(nest_, site_, routes, routed_.info);
    tools_->show("emit", [&] {
      return text(*nest_.code) + text(*site_.code) + routed_.info.ptx + routed_.info.opencl.source;
    });
  }

  Lifted& lifted_;
  Nest& nest_;
  Site& site_;
  Wanted wanted_; // Those that have not declined so far.
  const RouteTools* tools_;
  bool exchanges_;
  std::vector<unsigned> claims_;
  Dependences dependences_;
  Plan plan_;
  CpuCode cpu_;
  Routed routed_;
};

} // namespace

void decline_rest(Routed& routed, Wanted wanted, const Decline& why) {
  if (wanted.gpu)
    routed.gpu = {.declined = why};
  if (wanted.cpu)
    routed.cpu = {.declined = why};
}

Routed compile_routes(Lifted& lifted, Wanted wanted, unsigned region, const RouteTools& tools) {
  Routed routed = Router(lifted, wanted, tools).run(region);
  tools.chooser.answer_claims(lifted.site, routed.doubts);
  // The nest's variants take these over, and a part that was found has left the nest as it was lifted.
  lifted.nest.parallel_hints.clear();
  for (auto [loop, why] : llvm::zip(tools.chooser.parallel_claims(lifted.site), routed.doubts))
    if (why.empty())
      lifted.nest.parallel_hints.push_back(loop);
  return routed;
}

} // namespace perch::compiler
