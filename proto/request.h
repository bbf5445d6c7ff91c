// A request to compile, and its answer. They pass over the pipes of the courier and of the worker as frames.
#pragma once

#include "support/result.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

/// Raised whenever the same request would give different code.
inline constexpr std::uint32_t codegen_version = 3;

/// Everything but the module that changes the artifact. Each field is part of the key.
struct CompileOptions {
  std::vector<std::string> entry_points; // The functions to consider. Empty means all.
  std::string cpu_level = "x86-64";      // x86-64, or x86-64-v2 to -v4.
  std::string cache_class;               // The client's cache sizes, rounded.
  std::string gpu_arch = "sm_70";        // Or an OpenCL target, as in opencl_target.h.
  std::string libdevice;                 // A path, "none", or empty for the one that perchd finds.
  bool force = false;                    // Keep nests that are too small to gain from a GPU.
  bool exact_math = false; // No fused multiply-add, and no math call whose last digits could differ.
  bool keep_host_ir = false;
  bool reassociate = false; // Floating-point sums, products and extremes may be taken in any order.
  std::string choices;      // As in choice_text.h.
  std::string schedules;    // The bytes of a jscop file, or none.
  bool keep_jscop = false;
  /// The artifact goes into an object file: see Artifact::host_module. No stored tuning and no ptxas is used.
  bool embed = false;
  std::string tunings; // With `embed`, those to use instead: an encoded TuningChange, or none.
  bool operator==(const CompileOptions&) const = default;
};

/// Fails if two of the options contradict each other.
Result<> check_consistent(const CompileOptions& options);

struct CompileRequest {
  std::string module; // Bitcode or text.
  CompileOptions options;
  bool prefetch = false; // Nobody waits for it, so it gives way to other requests. No part of the key.
};

enum class CompileStatus : std::uint32_t {
  compiled = 0,
  cached = 1,
  rejected = 2,    // The request is at fault; asking again will not help.
  failed = 3,      // The worker crashed or ran out of time or memory.
  unavailable = 4, // No daemon answered.
};

struct CompileReply {
  CompileStatus status = CompileStatus::unavailable;
  std::string artifact; // Encoded. Set when compiled or cached.
  std::string error;    // One line. Set otherwise.
  std::uint64_t compile_microseconds = 0;
  std::string reason; // With `error`, its kind as one of the stable names in reasons.h.
};

std::string encode(const CompileRequest& request);
std::string encode(const CompileReply& reply);
Result<CompileRequest> decode_request(std::string_view bytes);
Result<CompileReply> decode_reply(std::string_view bytes);

} // namespace perch
