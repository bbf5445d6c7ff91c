#include "cli/commands.h"
#include "cli/format.h"
#include "cli/kernels.h"
#include "support/environment.h"
#include "support/files.h"
#include "support/gpu_target.h"
#include "support/text.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <set>

namespace perch::cli {
namespace {

/// Each region is a PTX module of its own, whose names only an identical one shares. They make one module
/// once all headers but the first are gone.
std::string joined_ptx(const Artifact& artifact) {
  std::string ptx;
  std::set<std::string_view> seen;
  for (const RegionInfo& region : artifact.regions) {
    if (!seen.insert(region.ptx).second)
      continue;
    const bool first = ptx.empty();
    for (const std::string_view line : split_lines(region.ptx))
      if (first ||
          !(line.starts_with(".version") || line.starts_with(".target") || line.starts_with(".address_size")))
        ptx.append(line).push_back('\n');
  }
  // A region with warp shuffles may need a later version than the first one.
  const auto version_in = [](std::string_view text) { return text.substr(text.find(".version"), 12); };
  for (const RegionInfo& region : artifact.regions)
    if (!region.ptx.empty() && version_in(region.ptx) > version_in(ptx))
      ptx.replace(ptx.find(".version"), version_in(ptx).size(), version_in(region.ptx));
  return ptx;
}

/// Whatever is not plain becomes an underscore, so that no name can end its comment or continue it.
std::string comment(std::string text) {
  const auto is_plain = [](unsigned char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '?'; };
  std::ranges::replace_if(text, std::not_fn(is_plain), '_');
  return "// " + text + "\n";
}

/// The regions make one program, as in `joined_ptx`. Only these comments hold names from the module.
std::string joined_opencl(const Artifact& artifact) {
  std::string source;
  std::set<std::string_view> seen;
  for (const RegionInfo& region : artifact.regions) {
    if (region.opencl.source.empty())
      continue;
    source += (source.empty() ? "" : "\n") + comment("The region in " + region_title(region));
    for (std::size_t a = 0; a < region.arrays.size(); ++a)
      if (region.arrays[a].role != ArrayRole::watched)
        source += comment("  a" + std::to_string(a) + " is " + region.arrays[a].name);
    source += seen.insert(region.opencl.source).second
                  ? region.opencl.source
                  : comment("It has the same kernels as one above: " + region.kernels.front().name);
  }
  return source;
}

Result<std::string> render_kernels(const Fetched& fetched, const std::string& emit) {
  if (emit == "host-ir" || emit == "jscop" || emit == "opencl")
    return failure("a module of hand-written kernels has no " + emit + "; choose ptx, plan or artifact");
  return decode_device_module(fetched.artifact.device_module).map([&](const DeviceModule& module) {
    return emit == "ptx"    ? module.ptx
           : emit == "plan" ? kernels_text(module, fetched.artifact.gpu_arch)
                            : fetched.bytes;
  });
}

Result<std::string> render(const Fetched& fetched, const std::string& emit) {
  if (!fetched.artifact.device_module.empty())
    return render_kernels(fetched, emit);
  if (emit == "ptx")
    return joined_ptx(fetched.artifact);
  if (emit == "opencl")
    return joined_opencl(fetched.artifact);
  if (emit == "plan")
    return plan_text(fetched.artifact);
  if (emit == "jscop")
    return fetched.artifact.jscop;
  return emit == "host-ir" ? fetched.artifact.host_ir : fetched.bytes;
}

} // namespace

Result<> compile(ModuleRequest request, const std::string& form, const std::string& output) {
  std::string& target = request.options.gpu_arch;
  const std::string emit = !form.empty() ? form : target.starts_with("opencl") ? "opencl" : "ptx";
  if (!std::set<std::string>{"ptx", "opencl", "host-ir", "plan", "jscop", "artifact"}.contains(emit))
    return failure("unknown form '" + emit +
                   "' for --emit; choose ptx, opencl, host-ir, plan, jscop or artifact");
  if (emit == "ptx" || emit == "opencl") {
    // The form overrules the target that this machine would have, but not one on the command line.
    const std::string suitable = choose_gpu_target({emit == "ptx" ? "cuda" : "opencl", target});
    if (suitable != target && target != compile_options_from_environment().gpu_arch)
      return failure("--emit " + emit + " does not go with --gpu-arch " + target + "; leave one of them out");
    target = suitable;
  }
  const bool to_file = !output.empty() && output != "-";
  if (emit == "artifact" && !to_file && isatty(STDOUT_FILENO))
    return failure("an artifact is not text; name a file with -o");
  if (const std::string file = real_path(output); !file.empty() && file == real_path(request.path))
    return failure("-o " + output + " would overwrite the module");

  request.options.keep_host_ir = emit == "host-ir";
  request.options.keep_jscop = emit == "jscop";
  const Result<Fetched> fetched = fetch(request);
  if (!fetched)
    return failure(fetched.error());
  const auto has_code = [&](const RegionInfo& region) {
    return (emit != "ptx" && emit != "opencl") || !region.kernels.empty();
  };
  if (fetched->artifact.device_module.empty() && std::ranges::none_of(fetched->artifact.regions, has_code))
    std::fprintf(stderr, "perch: nothing in %s was offloaded\n%s", one_line(request.path).c_str(),
                 remarks_text(fetched->artifact).c_str());
  const Result<std::string> text = render(*fetched, emit);
  if (!text)
    return failure(text.error());
  if (to_file)
    return write_file(output, *text);
  print(*text);
  return {};
}

} // namespace perch::cli
