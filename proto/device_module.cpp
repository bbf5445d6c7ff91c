#include "proto/device_module.h"

#include "proto/wire.h"

#include <algorithm>

namespace perch {

template <>
struct wire::Fields<DeviceName> {
  static void visit(auto& x, auto&& field) {
    field(1, x.symbol);
    field(2, x.source);
    field(3, x.parameters);
  }
};

template <>
struct wire::Fields<DeviceParameter> {
  static void visit(auto& x, auto&& field) {
    field(1, x.size);
    field(2, x.is_pointer);
    field(3, x.read_only);
    field(4, x.write_only);
    field(5, x.pointers);
  }
};

template <>
struct wire::Fields<DeviceKernel> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.location.file);
    field(3, x.location.line);
    field(4, x.parameters);
    field(5, x.launch_bound);
    field(6, x.required_block[0]);
    field(7, x.required_block[1]);
    field(8, x.required_block[2]);
    field(9, x.shared_bytes);
    field(10, x.dynamic_shared);
    field(11, x.uses);
    field(12, x.writes);
  }
};

template <>
struct wire::Fields<DeviceVariable> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.size);
    field(3, x.constant);
    field(4, x.initial);
    field(5, x.device_only);
  }
};

template <>
struct wire::Fields<DeviceModule> {
  static void visit(auto& x, auto&& field) {
    field(1, x.ptx);
    field(2, x.cubin);
    field(3, x.kernels);
    field(4, x.variables);
  }
};

namespace {

// The runtime indexes with these numbers.
bool is_valid(const DeviceModule& module) {
  const auto is_variable = [&](std::uint32_t index) { return index < module.variables.size(); };
  const auto valid_parameter = [](const DeviceParameter& parameter) {
    return parameter.size <= most_parameter_bytes &&
           std::ranges::all_of(parameter.pointers, [&](std::uint64_t offset) {
             return offset + sizeof(void*) <= parameter.size;
           });
  };
  const auto valid_kernel = [&](const DeviceKernel& kernel) {
    return std::ranges::all_of(kernel.uses, is_variable) && std::ranges::all_of(kernel.writes, is_variable) &&
           std::ranges::all_of(kernel.parameters, valid_parameter);
  };
  return std::ranges::all_of(module.kernels, valid_kernel) &&
         std::ranges::all_of(module.variables, [](const DeviceVariable& variable) {
           return variable.initial.size() <= variable.size && variable.size <= most_variable_bytes;
         });
}

std::string without_spaces(std::string_view text) {
  std::string result(text);
  std::erase(result, ' ');
  return result;
}

/// A module may have thousands.
std::string some_of(std::span<const DeviceName> names, std::span<const std::size_t> chosen) {
  constexpr std::size_t most = 8;
  std::string text;
  for (const std::size_t i : chosen.first(std::min(most, chosen.size())))
    text += (text.empty() ? "" : "; ") + names[i].source + names[i].parameters;
  return chosen.size() > most ? text + "; and " + std::to_string(chosen.size() - most) + " more" : text;
}

} // namespace

std::string encode(const DeviceModule& module) {
  return wire::payload(module);
}

Result<DeviceModule> decode_device_module(std::string_view bytes) {
  Result<DeviceModule> module = wire::parse<DeviceModule>(bytes, "description of the kernels");
  if (module && !is_valid(*module))
    return failure("the artifact describes an impossible kernel or variable");
  return module;
}

Result<std::size_t> find_name(std::span<const DeviceName> names, std::string_view text,
                              std::string_view noun) {
  if (const auto exact = std::ranges::find(names, text, &DeviceName::symbol); exact != names.end())
    return exact - names.begin();

  const std::string wanted = without_spaces(text);
  std::vector<std::size_t> all;
  std::vector<std::size_t> named;
  std::vector<std::size_t> instances; // Of a template that has the name.
  for (std::size_t i = 0; i < names.size(); ++i) {
    all.push_back(i);
    const std::string source = without_spaces(names[i].source);
    if (source == wanted || source + without_spaces(names[i].parameters) == wanted)
      named.push_back(i);
    else if (source.ends_with('>') && source.starts_with(wanted + "<"))
      instances.push_back(i);
  }
  const std::vector<std::size_t>& found = named.empty() ? instances : named;
  if (found.size() == 1)
    return found.front();
  const std::string subject = std::string(noun) + " named '" + std::string(text.substr(0, 200)) + "'";
  if (found.empty())
    return failure("the module has no " + subject + (all.empty() ? "" : "; it has " + some_of(names, all)));
  return failure("the module has more than one " + subject + ": " + some_of(names, found));
}

} // namespace perch
