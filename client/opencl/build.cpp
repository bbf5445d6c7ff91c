#include "client/opencl/build.h"

#include "client/device/gate.h"
#include "client/opencl/binaries.h"
#include "client/opencl/context.h"
#include "client/opencl/signals.h"
#include "support/text.h"

#include <algorithm>
#include <limits>

namespace perch::opencl {
namespace {

/// The first line that names an error, or else the first that says anything.
std::string gist_of(const std::string& log) {
  constexpr std::size_t longest = 300;
  std::string_view gist;
  for (const std::string_view line : split_lines(log)) {
    if (line.find("error") != std::string_view::npos)
      return std::string(line.substr(0, longest));
    if (gist.empty())
      gist = line;
  }
  return std::string(gist.substr(0, longest));
}

/// One try at a program, from its source or from a binary. What is not taken from it goes back to the driver.
class Build {
public:
  Build(Context& context, const RegionInfo& region) : context_(context), icd_(context.icd), region_(region) {}
  Build(const Build&) = delete;
  Build& operator=(const Build&) = delete;
  ~Build() {
    if (built_)
      context_.unload(*built_);
  }

  Attempt<> from_source(const std::string& options) {
    const char* text = region_.opencl.source.c_str();
    cl_int status = CL_SUCCESS;
    built_->form = "opencl source";
    built_->handle = icd_.program_from_source(context_.handle, 1, &text, nullptr, &status);
    return finish(status, options);
  }

  Attempt<> from_binary(const std::string& binary, const std::string& options) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    const std::size_t size = binary.size();
    cl_int status = CL_SUCCESS;
    built_->form = "opencl binary";
    built_->handle =
        icd_.program_from_binary(context_.handle, 1, &context_.facts.handle, &size, &bytes, nullptr, &status);
    return finish(status, options);
  }

  /// Empty if the driver gives none.
  std::string binary() const {
    std::size_t size = 0;
    if (icd_.program_info(built_->handle, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) != CL_SUCCESS)
      return {};
    std::string bytes(size, '\0');
    char* place = bytes.data();
    const cl_int status = icd_.program_info(built_->handle, CL_PROGRAM_BINARIES, sizeof place,
                                            static_cast<void*>(&place), nullptr);
    return status == CL_SUCCESS ? bytes : std::string();
  }

  std::unique_ptr<Built> take() { return std::move(built_); }

private:
  Attempt<> finish(cl_int created, const std::string& options) {
    Attempt<> done = context_.check(created, Fallback::build_failed, "creating a program").and_then([&] {
      return compile(options);
    });
    for (const KernelInfo& kernel : region_.kernels)
      if (done)
        done = add_kernel(kernel);
    return done;
  }

  Attempt<> compile(const std::string& options) {
    cl_device_id device = context_.facts.handle;
    const cl_int status = icd_.build(built_->handle, 1, &device, options.c_str(), nullptr, nullptr);
    Attempt<> compiled = context_.check(status, Fallback::build_failed, "building the kernels");
    const auto ask = [&](auto... rest) {
      return icd_.build_info(built_->handle, device, CL_PROGRAM_BUILD_LOG, rest...);
    };
    if (std::string log; !compiled && ask_for_text(log, ask) == CL_SUCCESS && !log.empty())
      compiled.error().detail += ": " + gist_of(log);
    return compiled;
  }

  Attempt<> add_kernel(const KernelInfo& info) {
    Kernel& kernel = built_->kernels.emplace_back();
    cl_int status = CL_SUCCESS;
    kernel.handle = icd_.create_kernel(built_->handle, info.name.c_str(), &status);
    const auto ask = [&](cl_kernel_work_group_info what, auto& value) {
      if (status == CL_SUCCESS)
        status = icd_.kernel_info(kernel.handle, context_.facts.handle, what, sizeof value, &value, nullptr);
    };
    std::size_t items = 0; // Fewer than the device's if the kernel needs many registers.
    cl_ulong local_bytes = 0;
    ask(CL_KERNEL_WORK_GROUP_SIZE, items);
    ask(CL_KERNEL_LOCAL_MEM_SIZE, local_bytes);
    return context_.check(status, Fallback::load_failed, "finding " + info.name).and_then([&] {
      return fit(info, std::min(items, context_.facts.group_items),
                 std::max<std::uint64_t>(local_bytes, info.shared_bytes));
    });
  }

  Attempt<> fit(const KernelInfo& info, std::size_t items, std::uint64_t local_bytes) {
    const DeviceFacts& facts = context_.facts;
    const auto narrow = [](std::size_t count) {
      return static_cast<std::uint32_t>(std::clamp<std::size_t>(count, 1, 1U << 16));
    };
    // Drivers count a dimension's work-items in 32 bits, whatever the device's size_t.
    const std::uint32_t block = narrow(std::size_t{info.block[0]} * info.block[1] * info.block[2]);
    const std::uint32_t groups = std::numeric_limits<std::int32_t>::max() / block;
    const auto [x, y, z] = facts.group_shape;
    const ShapeLimits& limits = built_->limits.emplace_back(ShapeLimits{
        {groups, 65535, 65535}, {narrow(x), narrow(y), narrow(z)}, narrow(items), facts.is_cpu()});

    constexpr std::int64_t one_block[] = {1, 1, 1};
    if (local_bytes <= facts.local_bytes && (info.tile[0] == 0 || exact_shape(info.block, one_block, limits)))
      return {};
    DeviceFacts allowed = facts;
    allowed.group_items = items;
    return fall_back(Fallback::unsuitable_device,
                     info.name + " needs " + std::to_string(block) + " work-items and " +
                         std::to_string(local_bytes) + " bytes of local memory, and " + facts.name +
                         " allows it " + std::to_string(items) + " and " + std::to_string(facts.local_bytes) +
                         "; set PERCH_GPU_ARCH=" + target_for(allowed));
  }

  Context& context_;
  const Icd& icd_;
  const RegionInfo& region_;
  std::unique_ptr<Built> built_ = std::make_unique<Built>();
};

/// PoCL compiles a kernel at its first launch, and keeps that itself. Asked for a binary, it compiles them
/// all, which takes many seconds for a tiled nest's variants. Any other's is stored even while exit waits:
/// a program that always ends before its build does would otherwise wait for it in every run.
bool is_worth_storing(const DeviceFacts& device, const OpenclInfo& code) {
  constexpr std::size_t quick_on_pocl = 12U << 10;
  return !device.is_pocl() || (code.source.size() <= quick_on_pocl && !gpu::gate_is_closed());
}

std::string options_for(const Context& context, const OpenclInfo& code) {
  std::string options = "-cl-std=CL1.2 -w"; // A driver may print its warnings on the host's standard error.
  if (code.exact_division)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  // Oclgrind misreads the narrow `switch` that its own optimiser makes of a chain of tests. PoCL miscompiles
  // some barriers under conditions once its front end has rearranged the branches.
  if (context.is_oclgrind() || (context.facts.is_pocl() && code.source.find("barrier(") != std::string::npos))
    options += " -cl-opt-disable";
  return options;
}

Attempt<> build(Context& context, gpu::Program& program) {
  const OpenclInfo& code = program.region.opencl;
  const std::string options = options_for(context, code);
  const Binaries binaries{context.options.cache_directory, context.options.cache_bytes};
  const std::string key = binary_key(code.source, options, context.facts);
  if (const std::optional<std::string> binary = find_binary(binaries, key))
    if (Build stored(context, program.region); stored.from_binary(*binary, options)) {
      program.image = stored.take();
      return {};
    }
  if (gpu::gate_is_closed())
    return fall_back(Fallback::exiting);
  Build fresh(context, program.region);
  return fresh.from_source(options).map([&] {
    if (is_worth_storing(context.facts, code) && can_store(binaries))
      store_binary(binaries, key, fresh.binary());
    program.image = fresh.take();
  });
}

} // namespace

Attempt<> Context::load(gpu::Program& program) {
  if (const std::string missing = missing_features(facts, program.region.opencl); !missing.empty())
    return fall_back(Fallback::unsuitable_device, facts.name + " lacks " + missing);
  if (Attempt<> safe = check_process(); !safe)
    return safe;
  const Activity::Ticket ticket = gpu::enter_compiler();
  if (!ticket)
    return fall_back(Fallback::exiting);
  const SignalKeeper keeper(hosts_libraries);
  Attempt<> built = build(*this, program);
  gpu::close_gate_at_exit(); // A compiler makes some of its globals when it first needs them.
  return built;
}

void Context::unload(gpu::Image& image) noexcept {
  const auto& built = static_cast<const Built&>(image);
  for (const Kernel& kernel : built.kernels)
    if (kernel.handle)
      note(icd.release_kernel(kernel.handle));
  if (built.handle)
    note(icd.release_program(built.handle));
}

} // namespace perch::opencl
