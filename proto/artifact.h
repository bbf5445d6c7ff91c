// What a compile produces. artifact.proto describes the same data as bytes.
#pragma once

#include "proto/choices.h"
#include "support/result.h"

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

/// A place in the program's source. `line` is 0 when the module has no debug information.
struct SourceLocation {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  bool operator==(const SourceLocation&) const = default;
};

/// How to compare an array's elements when verifying. `bytes` covers integers, pointers and mixed types.
enum class ElementType : std::uint32_t { bytes = 0, f32 = 1, f64 = 2 };

/// A floating-point field among an array's `bytes` elements, as in an array of structs: it lies wherever
/// the last subscript times the element size, modulo `period`, is `offset`.
struct FloatField {
  ElementType type = ElementType::f64;
  std::uint64_t offset = 0;
  std::uint64_t period = 0;
  bool operator==(const FloatField&) const = default;
};

enum class ArrayRole : std::uint32_t {
  memory = 0,  // The caller's memory, mirrored on the device.
  scratch = 1, // On the device only. It has no host address, and nothing is sent or written back.
  watched = 2, // Read by the guard and never sent. No write may overlap its held box.
};

struct ArrayInfo {
  std::string name; // For messages.
  ArrayRole role = ArrayRole::memory;
  ElementType type = ElementType::bytes;
  std::vector<FloatField> float_fields;
  std::uint32_t rank = 1; // At least 1.
  std::uint32_t element_size = 1;
  std::uint32_t alignment = 1;  // A power of two, at most 16.
  bool masked = false;          // Only the elements that the mask marks are written back.
  bool sent_is_touched = false; // The original touches all of the sent box, so reading it cannot fault.
  bool cleared = false;         // The device's copy starts as zeros.
  std::uint32_t input = 0;      // The one of abi::Offer::inputs that holds its address, and nothing else.
  /// One word that the nest sets if a check on its data fails. Then none of its results may be kept.
  bool alarm = false;
  /// Not zero if the caller picks each dimension's stride: the first of `rank` inputs that hold them. The CPU
  /// code takes the last to be the element's size, so where it is not, it must be given a copy.
  std::uint32_t strides = 0;
  /// Not zero if an allocation is known whose bytes are all zero or unset: the first of two inputs that hold
  /// its start and size. What lies inside it may be written before the alarm is heard, and cleared again.
  std::uint32_t blank = 0;
  bool operator==(const ArrayInfo&) const = default;
};

/// A kernel's parameter that is the origin of an array or of its mask. OpenCL has no addresses on the device,
/// so there it becomes two arguments: the array's buffer, and the origin's distance from it in bytes.
struct BufferParameter {
  std::uint32_t parameter = 0;
  std::uint32_t array = 0; // Of RegionInfo::arrays.
  bool mask = false;
  bool operator==(const BufferParameter&) const = default;
};

/// A kernel's launch configuration.
struct KernelInfo {
  std::string name;
  std::uint32_t dimensions = 0;                // How many of x, y and z are parallel. 0 is a single thread.
  std::array<std::uint32_t, 3> block{1, 1, 1}; // The shape for large extents. Its product is the limit.
  std::uint32_t parameters = 0;                // Each is 64 bits.
  std::array<std::uint32_t, 3> tile{};         // Points for each block, if it must have exactly `block`.
  std::uint32_t shared_bytes = 0;
  std::uint32_t variant = 0; // Counts the earlier kernels that do the same work, for other sizes.
  /// The arrays that it reads or writes. Empty means that any may be.
  std::vector<std::uint32_t> uses;
  /// The arrays that no launch after this kernel's writes. Such a kernel is launched at most once in a call.
  std::vector<std::uint32_t> completes;
  std::vector<BufferParameter> buffers; // Only for OpenCL. In the order of the parameters.
  bool operator==(const KernelInfo&) const = default;
};

/// A region's kernels in OpenCL C 1.2, and which of the optional features a device needs to run them right.
struct OpenclInfo {
  std::string source;
  bool doubles = false;
  bool subnormals = false;     // In single precision. It covers infinities, NaNs and rounding to nearest too.
  bool exact_division = false; // Correctly rounded division and square root in single precision.
  bool fused = false;          // A correctly rounded fma in single precision.
  bool operator==(const OpenclInfo&) const = default;
};

/// A region's code for the CPU.
struct CpuInfo {
  bool present = false;
  bool threaded = false;           // It has loops to deal to threads.
  bool exact = false;              // As RegionInfo::exact, which is about the kernels.
  std::uint32_t threads = 0;       // At most. 0 leaves it to the runtime.
  bool gpu_parts = false;          // The region has no kernels, but its original holds regions that do.
  std::uint16_t speed_percent = 0; // How quick one thread is expected to be, where the original is 100.
  bool trial = false;              // Its offers have abi::Offer::trial.
  bool operator==(const CpuInfo&) const = default;
};

/// abi::Work, rounded.
struct SampledWork {
  std::uint64_t launches = 0;
  std::uint64_t threads = 0;
  std::uint64_t operations = 0;
  bool operator==(const SampledWork&) const = default;
};

/// What a call counts when all of RegionInfo::sizes have one value.
struct Sample {
  std::uint64_t size = 0;
  std::uint64_t operations = 0; // This and the next two as in abi::Offer.
  std::uint64_t threaded = 0;
  std::uint64_t forks = 0;
  std::uint64_t bytes_to_device = 0;
  std::uint64_t bytes_to_host = 0;
  std::uint64_t bytes_held = 0;
  std::vector<SampledWork> kernels; // Without the later variants.
  bool operator==(const Sample&) const = default;
};

/// Which calls a region takes in the place of its nest's default code.
struct VariantInfo {
  std::string size_class; // These two are as in Tuning.
  std::string parameters;
  std::string gpu; // The devices that its choices were measured on. Empty for a route that has the defaults.
  std::string cpu;
  std::string choices;   // As text.
  bool on_trial = false; // It has yet to be measured against the code that it would replace.
  bool operator==(const VariantInfo&) const = default;
};

/// A region has kernels, code for the CPU, or both.
struct RegionInfo {
  std::string function; // The source function that holds the loops.
  SourceLocation location;
  bool exact = true; // False if the IR's flags or a math call let the last digits differ from the original.
  std::vector<ArrayInfo> arrays;
  std::vector<KernelInfo> kernels;
  std::string ptx;
  std::string cubin; // For Artifact::gpu_arch. Empty unless ptxas knows that target.
  OpenclInfo opencl; // In the place of those two, if Artifact::gpu_arch is an OpenCL target.
  std::string plan;  // The mapping, for people.
  CpuInfo cpu;
  Preference preference = Preference::automatic;
  std::vector<std::string> sizes; // The source's names for the parameters that the work grows with.
  std::vector<Sample> samples;    // At growing sizes, if there are kernels. Just one if there are no sizes.
  std::string nest;               // A hash of the nest alone, which no name, line or edit elsewhere changes.
  std::string site; // A hash of the nest, its guard and its arguments. Regions that share it can be swapped.
  VariantInfo variant; // A nest's variants follow its default region, in the order in which they are tried.

  bool is_variant() const { return !variant.size_class.empty(); }
  bool operator==(const RegionInfo&) const = default;
};

/// A symbol whose address the host supplies. An unnamed global is called "perch.unnamed.N", where N counts
/// unnamed values in the order of llvm::Module::global_values().
struct Import {
  std::string name;
  bool defined = false; // The module defines it, so a symbol of the same name elsewhere will not do.
  bool weak = false;    // It may be null.
  bool operator==(const Import&) const = default;
};

/// What became of one loop.
struct Remark {
  std::string function;
  SourceLocation location;
  std::uint32_t loop = 0;  // Counts the function's loops from 1, in source order.
  std::uint32_t depth = 0; // 1 for an outermost loop.
  bool offloaded = false;  // To the GPU, which the next three are about too.
  std::string reason;      // Why not, as a stable name such as "call". Empty if offloaded.
  std::string message;     // What was done, or why not: "the loop calls printf".
  std::string hint;        // What would help. May be empty.
  bool on_cpu = false;     // It has code for the CPU route.
  std::string cpu_reason;  // As `reason` and `message`, for that route.
  std::string cpu_message;
  std::vector<std::string> notes; // What became of each hint in the loop's metadata.
  bool operator==(const Remark&) const = default;
};

struct Artifact {
  std::string native;                 // A shared object that follows abi.h. Empty if there is no region.
  std::vector<std::string> functions; // The functions that it replaces.
  std::vector<std::string> unchanged; // The module's other defined functions.
  std::vector<Import> imports;
  std::vector<RegionInfo> regions;
  std::vector<Remark> remarks;
  std::string gpu_arch;
  std::string cpu_level;
  std::string host_ir; // Only with CompileOptions::keep_host_ir.
  std::string jscop;   // Only with CompileOptions::keep_jscop.
  /// Only with CompileOptions::embed: the bitcode that is to be compiled in the module's place. It calls
  /// `functions`, which are then the regions' own.
  std::string host_module;
  bool cut_short = false; // A limit on time was reached, so another compile might give other code.
  /// Only for a module of device IR: an encoded DeviceModule. Its kernels are not among `regions`.
  std::string device_module;
  bool operator==(const Artifact&) const = default;
};

/// The bytes of an artifact: a magic number, a format version and a checksum, then the message.
std::string encode(const Artifact& artifact);

/// Refuses bytes that are truncated, corrupt or of a newer format.
Result<Artifact> decode_artifact(std::string_view bytes);

} // namespace perch
