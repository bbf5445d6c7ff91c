#include "cli/kernels.h"

#include "cli/format.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace perch::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string joined(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items)
    text += (text.empty() ? "" : ", ") + one_line(item);
  return text;
}

std::vector<std::string> variable_names(const DeviceModule& module,
                                        const std::vector<std::uint32_t>& indices) {
  std::vector<std::string> names;
  names.reserve(indices.size());
  for (const std::uint32_t index : indices)
    names.push_back(module.variables[index].name.source);
  return names;
}

std::string parameter_text(const DeviceParameter& parameter) {
  if (!parameter.is_pointer)
    return count_of(parameter.size, "byte") +
           (parameter.pointers.empty() ? "" : " with " + count_of(parameter.pointers.size(), "pointer"));
  if (parameter.read_only)
    return parameter.write_only ? "array (unused)" : "array (read)";
  return parameter.write_only ? "array (written)" : "array";
}

std::uint32_t most_threads(const DeviceKernel& kernel) {
  return kernel.launch_bound ? kernel.launch_bound : most_block_threads;
}

std::string kernel_text(const DeviceModule& module, const DeviceKernel& kernel) {
  std::string text;
  if (kernel.location.line)
    text = one_line(kernel.location.file) + ":" + std::to_string(kernel.location.line) + ": ";
  text += "kernel " + one_line(kernel.name.source + kernel.name.parameters) + "\n";
  const auto add = [&](const std::string& label, const std::string& value) {
    text += value.empty() ? "" : "  " + label + ": " + value + "\n";
  };
  std::vector<std::string> parameters;
  std::ranges::transform(kernel.parameters, std::back_inserter(parameters), parameter_text);
  add("arguments", joined(parameters));
  const auto [x, y, z] = kernel.required_block;
  add("block", x ? "exactly " + std::to_string(x) + "x" + std::to_string(y) + "x" + std::to_string(z)
                 : "at most " + count_of(most_threads(kernel), "thread"));
  if (kernel.shared_bytes || kernel.dynamic_shared)
    add("shared memory",
        count_of(kernel.shared_bytes, "byte") + (kernel.dynamic_shared ? ", and dynamic" : ""));
  add("uses", joined(variable_names(module, kernel.uses)));
  add("may write", joined(variable_names(module, kernel.writes)));
  return text;
}

} // namespace

std::string kernels_text(const DeviceModule& module, const std::string& gpu_arch) {
  std::string text;
  for (const DeviceKernel& kernel : module.kernels)
    text += kernel_text(module, kernel);
  for (const DeviceVariable& variable : module.variables)
    text += "variable " + one_line(variable.name.source) + ": " + count_of(variable.size, "byte") + " of " +
            (variable.constant ? "constant" : "global") + " memory" +
            (variable.device_only ? "; it starts with addresses, so the host cannot copy it" : "") + "\n";
  return text + "note: these kernels need a GPU of " + one_line(gpu_arch) + " or later\n";
}

void add_kernels_json(const DeviceModule& module, Json& json) {
  json["kernels"] = Json::array();
  for (const DeviceKernel& kernel : module.kernels) {
    Json parameters = Json::array();
    for (const DeviceParameter& parameter : kernel.parameters)
      parameters.push_back({{"size", parameter.size},
                            {"array", parameter.is_pointer},
                            {"read_only", parameter.read_only},
                            {"write_only", parameter.write_only},
                            {"pointers", parameter.pointers}});
    json["kernels"].push_back(
        {{"name", kernel.name.source},
         {"symbol", kernel.name.symbol},
         {"file", kernel.location.line ? Json(kernel.location.file) : Json()},
         {"line", kernel.location.line ? Json(kernel.location.line) : Json()},
         {"parameters", parameters},
         {"max_threads", most_threads(kernel)},
         {"required_block", kernel.required_block[0] ? Json(kernel.required_block) : Json()},
         {"shared_bytes", kernel.shared_bytes},
         {"dynamic_shared", kernel.dynamic_shared},
         {"uses", variable_names(module, kernel.uses)},
         {"writes", variable_names(module, kernel.writes)}});
  }
  json["variables"] = Json::array();
  for (const DeviceVariable& variable : module.variables)
    json["variables"].push_back({{"name", variable.name.source},
                                 {"symbol", variable.name.symbol},
                                 {"size", variable.size},
                                 {"constant", variable.constant},
                                 {"device_only", variable.device_only}});
}

} // namespace perch::cli
