// What the compiler makes of a module of hand-written kernels. artifact.proto describes the same data as
// bytes.
#pragma once

#include "proto/artifact.h"

#include <span>

namespace perch {

// These hold on every GPU that Perch targets, so a module or a launch is judged alike on every machine.
inline constexpr std::uint32_t most_block_threads = 1024;
inline constexpr std::uint32_t most_shared_bytes = 48U << 10; // Without asking the driver for more.
inline constexpr std::uint32_t most_constant_bytes = 64U << 10;
inline constexpr std::uint32_t most_parameter_bytes = 4096;

/// Perch's own limit, since the host holds a copy of each.
inline constexpr std::uint64_t most_variable_bytes = 1U << 30;

struct DeviceName {
  std::string symbol;     // In the PTX.
  std::string source;     // As C++ has it: "filters::blur<float, 3>".
  std::string parameters; // "(float*, int)" for a function with a mangled name.
  bool operator==(const DeviceName&) const = default;
};

struct DeviceParameter {
  std::uint32_t size = 0;
  bool is_pointer = false;
  bool read_only = false;              // The kernel is known not to write through it.
  bool write_only = false;             // Likewise, not to read. With both, it is unused.
  std::vector<std::uint32_t> pointers; // The offsets of the pointers in its value.
  bool operator==(const DeviceParameter&) const = default;
};

struct DeviceKernel {
  DeviceName name;
  SourceLocation location;
  std::vector<DeviceParameter> parameters;
  std::uint32_t launch_bound = 0;                // The most threads in a block, or 0 if it states none.
  std::array<std::uint32_t, 3> required_block{}; // Or zeros.
  std::uint32_t shared_bytes = 0;                // Of static shared memory.
  bool dynamic_shared = false;                   // It uses an extern __shared__ array.
  std::vector<std::uint32_t> uses;               // The variables that it may read or write.
  std::vector<std::uint32_t> writes;             // Those of them that it may write.
  bool operator==(const DeviceKernel&) const = default;
};

struct DeviceVariable {
  DeviceName name;
  std::uint64_t size = 0;
  bool constant = false; // It is in constant memory.
  std::string initial;   // Its first bytes. The rest are zeros.
  /// Its initial value holds addresses, which only the driver knows. So no kernel lists it.
  bool device_only = false;
  bool operator==(const DeviceVariable&) const = default;
};

struct DeviceModule {
  std::string ptx;
  std::string cubin; // As in RegionInfo.
  std::vector<DeviceKernel> kernels;
  std::vector<DeviceVariable> variables;
  bool operator==(const DeviceModule&) const = default;
};

/// For Artifact::device_module.
std::string encode(const DeviceModule& module);
Result<DeviceModule> decode_device_module(std::string_view bytes);

/// The one that `text` names: by its symbol, or by its source name, with or without template arguments and
/// parameters. Spaces do not count. `noun` is "kernel" or "variable", for the error.
Result<std::size_t> find_name(std::span<const DeviceName> names, std::string_view text,
                              std::string_view noun);

/// The names of some kernels or variables.
std::vector<DeviceName> names_of(const auto& things) {
  std::vector<DeviceName> names;
  names.reserve(things.size());
  for (const auto& thing : things)
    names.push_back(thing.name);
  return names;
}

} // namespace perch
