// The C API for hand-written kernels.
#include "perch/kernels.h"

#include "client/api/error.h"
#include "client/api/module.h"
#include "client/api/sized.h"
#include "client/device/device.h"
#include "client/kernels/state.h"
#include "client/runtime/kept.h"

namespace perch::kernels {
namespace {

/// A module as one call sees it.
struct View {
  State& state;
  const Resolution* resolution; // Null while it is pending.
  Code* code = nullptr;         // Set if it is ready.

  Setback why_no_code() const {
    return resolution ? Setback{Fallback::no_artifact, resolution->error} : Setback{Fallback::module_pending};
  }
  perch_status unavailable() const {
    return resolution && resolution->status == PERCH_REJECTED ? PERCH_REJECTED : PERCH_UNAVAILABLE;
  }
};

Result<View> view_of(Module& module) {
  auto lock = lock_state();
  if (!module.hand_written)
    module.hand_written = std::make_shared<State>();
  lock.unlock();
  View view{*module.hand_written, resolution_of(module)};
  if (!view.resolution || !view.resolution->instance)
    return view;
  const Artifact& artifact = *view.resolution->instance->artifact;
  if (artifact.device_module.empty())
    return failure("the module is not device IR; emit it with clang -x cuda --cuda-device-only");
  return adopt(view.state, artifact, module.settings->policy).map([&] {
    view.code = view.state.code.get();
    return view;
  });
}

/// One call of perch_launch that has passed its checks.
class Dispatch {
public:
  Dispatch(const View& view, std::size_t kernel, const Launch& launch, const Settings& settings)
      : view_(view), kernel_(kernel), launch_(launch), policy_(settings.policy),
        arrays_(gather_arrays(launch, view.code ? &view.code->module.kernels[kernel] : nullptr)) {}

  /// With `on_cpu` set, the fallback is yet to run.
  perch_status run(const std::string& prefix, std::string_view key, bool& on_cpu) {
    const auto out_of_memory = [] { return fall_back(Fallback::host_memory); };
    const Attempt<> ran = shielded([&] { return try_gpu(); }, out_of_memory);
    if (!invalid_.empty())
      return fail(PERCH_INVALID_ARGUMENT, prefix + invalid_);
    const bool spoiled = !ran && effects_.launched && writes_in_place(arrays_);
    const bool may_fall_back = !ran && !spoiled && launch_.fallback && !needs_gpu(arrays_);
    const Attempt<> handed =
        may_fall_back ? shielded([&] { return hand_to_fallback(arrays_); }, out_of_memory) : Attempt<>();
    on_cpu = may_fall_back && handed;
    count(view_.state, key,
          {.on_gpu = ran.has_value(),
           .on_cpu = on_cpu,
           .not_run = !ran && !on_cpu,
           .bytes_to_device = effects_.bytes_to_device,
           .bytes_to_host = effects_.bytes_to_host,
           .allocations = effects_.allocations,
           .last = {std::to_array(launch_.grid), std::to_array(launch_.block)}},
          ran ? nullptr : &ran.error(), policy_.log);
    if (ran || on_cpu)
      return PERCH_OK;
    return fail(spoiled || !handed || has_lost_data(arrays_) ? PERCH_DATA_LOST : view_.unavailable(),
                prefix + "the GPU cannot run it (" + describe(ran.error()) + "), and " +
                    consequence(ran.error().reason, spoiled, handed));
  }

private:
  Attempt<> try_gpu() {
    if (!view_.code)
      return fall_back(view_.why_no_code());
    if (policy_.device == DeviceChoice::cpu || policy_.device == DeviceChoice::opencl)
      return fall_back(Fallback::preference);
    gpu::Program& program = view_.code->program;
    const bool wait = (launch_.flags & PERCH_LAUNCH_WAIT) != 0 || policy_.force || policy_.wait_for_device ||
                      needs_gpu(arrays_);
    if (Attempt<> ready = gpu::prepare(program, wait); !ready)
      return fall_back(gpu::known_setback(program) ? *gpu::known_setback(program) : ready.error());
    return check_device_memory().and_then([&] {
      return run_on_gpu({launch_, *view_.code, kernel_, arrays_, view_.state.variables, policy_}, effects_);
    });
  }

  /// A stray pointer in a kernel would ruin the context, for the host too.
  Attempt<> check_device_memory() {
    for (const Hull bytes : arrays_.on_device) {
      const Attempt<gpu::PointerFacts> facts = gpu::describe_pointer(view_.code->program.device, bytes.begin);
      if (!facts)
        return fall_back(facts.error());
      const Result<> suits =
          facts->owner == gpu::Owner::host ? failure("it is not device memory") : check_kind(*facts, bytes);
      if (!suits) {
        invalid_ = "a PERCH_ON_DEVICE array is invalid: " + suits.error();
        return fall_back(Fallback::assumption);
      }
    }
    return {};
  }

  std::string consequence(Fallback reason, bool spoiled, const Attempt<>& handed) const {
    if (spoiled)
      return "it may have written part of its device or managed memory";
    if (!handed)
      return "the fallback cannot have its kept data (" + describe(handed.error()) + ")";
    const bool early = reason == Fallback::module_pending || reason == Fallback::device_starting;
    return (launch_.fallback ? "the CPU cannot touch its device memory" : "it has no fallback") +
           std::string(early ? "; PERCH_LAUNCH_WAIT waits for the GPU" : "");
  }

  const View& view_;
  std::size_t kernel_;
  const Launch& launch_;
  const Policy& policy_;
  Arrays arrays_;
  Effects effects_;
  std::string invalid_;
};

perch_status launch_kernel(Module& module, std::string_view name, const Launch& launch, bool& on_cpu) {
  const std::string prefix = "kernel " + std::string(name) + ": ";
  if (const Result<> valid = check_launch(launch); !valid)
    return fail(PERCH_INVALID_ARGUMENT, prefix + valid.error());
  if ((launch.flags & PERCH_LAUNCH_WAIT) != 0 && !resolution_of(module))
    wait_for(module, PERCH_FOREVER);
  const Result<View> view = view_of(module);
  if (!view)
    return fail(PERCH_INVALID_ARGUMENT, view.error());
  if (!view->code)
    return Dispatch(*view, 0, launch, *module.settings).run(prefix, name, on_cpu);

  const Result<std::size_t> index = find_name(view->code->kernel_names, name, "kernel");
  if (!index)
    return fail(PERCH_UNKNOWN_FUNCTION, index.error());
  const DeviceKernel& kernel = view->code->module.kernels[*index];
  if (const Result<> valid = check_launch(launch, kernel); !valid)
    return fail(PERCH_INVALID_ARGUMENT, prefix + valid.error());
  return Dispatch(*view, *index, launch, *module.settings).run(prefix, kernel.name.symbol, on_cpu);
}

/// Runs `copy(view)` with the variables' turn.
perch_status with_variables(const char* function, Module* module, const char* name, const void* bytes,
                            std::size_t size, const auto& copy) {
  return entry([&] {
    if (!module || !name || (!bytes && size > 0))
      return null_argument(function);
    const Result<View> view = view_of(*module);
    if (!view)
      return fail(PERCH_INVALID_ARGUMENT, view.error());
    const Turnstile::Turn turn = view->state.variables.take_turn();
    return copy(*view);
  });
}

} // namespace
} // namespace perch::kernels

using namespace perch;
using namespace perch::kernels;

perch_status perch_launch(perch_module* module, const char* kernel, const perch_launch_options* launch) {
  bool on_cpu = false;
  const perch_status status = entry([&] {
    if (!module || !kernel || !launch)
      return null_argument("perch_launch");
    const Result<Launch> known = read_sized(*launch, sizeof(Launch), "perch_launch_options");
    // The module's callback may release it during a wait.
    return known ? launch_kernel(*module->shared_from_this(), kernel, *known, on_cpu)
                 : fail(PERCH_INVALID_ARGUMENT, known.error());
  });
  // The host's code runs outside the shield, in the host's floating-point mode, and with no turn held.
  if (on_cpu)
    launch->fallback(launch);
  return status;
}

perch_status perch_copy_to_variable(perch_module* module, const char* variable, size_t offset,
                                    const void* from, size_t size) {
  return with_variables("perch_copy_to_variable", module, variable, from, size, [&](const View& view) {
    const Result<> written =
        view.state.variables.write(variable, offset, {static_cast<const char*>(from), size});
    return written ? PERCH_OK : fail(PERCH_INVALID_ARGUMENT, written.error());
  });
}

perch_status perch_copy_from_variable(perch_module* module, const char* variable, size_t offset, void* to,
                                      size_t size) {
  return with_variables("perch_copy_from_variable", module, variable, to, size, [&](const View& view) {
    const Result<bool> known = view.state.variables.read(variable, offset, {static_cast<char*>(to), size});
    if (!known)
      return fail(PERCH_INVALID_ARGUMENT, known.error());
    return *known ? PERCH_OK
                  : fail(view.unavailable(), std::string("the initial value of variable ") + variable +
                                                 " is not known (" + describe(view.why_no_code()) +
                                                 "); copy a value to it first");
  });
}
