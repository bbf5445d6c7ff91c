// An encoded artifact is "PERCHART", a 32-bit little-endian format version, the 32-byte BLAKE2b hash of the
// rest, and then a perch.v1.Artifact message. Adding a field does not change the version.
#include "proto/artifact.h"

#include "proto/checked_artifact.h"
#include "proto/wire.h"
#include "support/hash.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace perch {

template <>
struct wire::Fields<SourceLocation> {
  static void visit(auto& x, auto&& field) {
    field(1, x.file);
    field(2, x.line);
    field(3, x.column);
  }
};

template <>
struct wire::Fields<FloatField> {
  static void visit(auto& x, auto&& field) {
    field(1, x.type);
    field(2, x.offset);
    field(3, x.period);
  }
};

template <>
struct wire::Fields<ArrayInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.role);
    field(3, x.type);
    field(4, x.float_fields);
    field(5, x.rank);
    field(6, x.element_size);
    field(7, x.alignment);
    field(8, x.masked);
    field(9, x.sent_is_touched);
    field(10, x.cleared);
    field(11, x.input);
    field(12, x.alarm);
    field(13, x.strides);
    field(14, x.blank);
  }
};

template <>
struct wire::Fields<BufferParameter> {
  static void visit(auto& x, auto&& field) {
    field(1, x.parameter);
    field(2, x.array);
    field(3, x.mask);
  }
};

template <>
struct wire::Fields<OpenclInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.source);
    field(2, x.doubles);
    field(3, x.subnormals);
    field(4, x.exact_division);
    field(5, x.fused);
  }
};

template <>
struct wire::Fields<KernelInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.dimensions);
    field(3, x.block[0]);
    field(4, x.block[1]);
    field(5, x.block[2]);
    field(6, x.parameters);
    field(7, x.tile[0]);
    field(8, x.tile[1]);
    field(9, x.tile[2]);
    field(10, x.shared_bytes);
    field(11, x.variant);
    field(12, x.uses);
    field(13, x.completes);
    field(14, x.buffers);
  }
};

template <>
struct wire::Fields<CpuInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.present);
    field(2, x.threaded);
    field(3, x.exact);
    field(4, x.threads);
    field(5, x.gpu_parts);
    field(6, x.speed_percent);
    field(7, x.trial);
  }
};

template <>
struct wire::Fields<SampledWork> {
  static void visit(auto& x, auto&& field) {
    field(1, x.launches);
    field(2, x.threads);
    field(3, x.operations);
  }
};

template <>
struct wire::Fields<Sample> {
  static void visit(auto& x, auto&& field) {
    field(1, x.size);
    field(2, x.operations);
    field(3, x.threaded);
    field(4, x.forks);
    field(5, x.bytes_to_device);
    field(6, x.bytes_to_host);
    field(7, x.bytes_held);
    field(8, x.kernels);
  }
};

template <>
struct wire::Fields<VariantInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.size_class);
    field(2, x.parameters);
    field(3, x.gpu);
    field(4, x.cpu);
    field(5, x.choices);
    field(6, x.on_trial);
  }
};

template <>
struct wire::Fields<RegionInfo> {
  static void visit(auto& x, auto&& field) {
    field(1, x.function);
    field(2, x.location);
    field(3, x.exact);
    field(4, x.arrays);
    field(5, x.kernels);
    field(6, x.ptx);
    field(7, x.cubin);
    field(8, x.plan);
    field(12, x.cpu);
    field(13, x.preference);
    field(14, x.sizes);
    field(15, x.samples);
    field(20, x.nest);
    field(21, x.site);
    field(22, x.variant);
    field(23, x.opencl);
  }
};

template <>
struct wire::Fields<Import> {
  static void visit(auto& x, auto&& field) {
    field(1, x.name);
    field(2, x.defined);
    field(3, x.weak);
  }
};

template <>
struct wire::Fields<Remark> {
  static void visit(auto& x, auto&& field) {
    field(1, x.function);
    field(2, x.location);
    field(3, x.loop);
    field(4, x.depth);
    field(5, x.offloaded);
    field(6, x.reason);
    field(7, x.message);
    field(8, x.hint);
    field(9, x.on_cpu);
    field(10, x.cpu_reason);
    field(11, x.cpu_message);
    field(12, x.notes);
  }
};

template <>
struct wire::Fields<Artifact> {
  static void visit(auto& x, auto&& field) {
    field(1, x.native);
    field(2, x.functions);
    field(3, x.unchanged);
    field(4, x.imports);
    field(5, x.regions);
    field(6, x.remarks);
    field(7, x.gpu_arch);
    field(8, x.cpu_level);
    field(9, x.host_ir);
    field(10, x.jscop);
    field(11, x.host_module);
    field(12, x.cut_short);
    field(13, x.device_module);
  }
};

namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view magic = "PERCHART";
constexpr std::uint32_t format_version = 1;
constexpr std::size_t checksum_at = magic.size() + sizeof format_version;
constexpr std::size_t message_at = checksum_at + sizeof(Digest);

// The runtime divides by these numbers and indexes with them, and a checksum only shows that they arrived.
bool is_valid(const ArrayInfo& array) {
  const auto valid_field = [](const FloatField& field) {
    return field.type <= ElementType::f64 && field.period > 0;
  };
  return array.role <= ArrayRole::watched && array.type <= ElementType::f64 && array.rank > 0 &&
         array.element_size > 0 && std::has_single_bit(array.alignment) && array.alignment <= 16 &&
         std::ranges::all_of(array.float_fields, valid_field);
}

bool is_valid(const KernelInfo& kernel) {
  return kernel.dimensions <= 3 && std::ranges::count(kernel.block, 0U) == 0;
}

bool is_valid(const RegionInfo& region) {
  const auto valid = [](const auto& part) { return is_valid(part); };
  return std::ranges::all_of(region.arrays, valid) && std::ranges::all_of(region.kernels, valid);
}

} // namespace

std::string encode(const Artifact& artifact) {
  const std::string message = wire::payload(artifact);
  const Digest checksum = hash(message);
  std::string bytes(magic);
  bytes.append(reinterpret_cast<const char*>(&format_version), sizeof format_version);
  bytes.append(checksum.begin(), checksum.end());
  return bytes += message;
}

namespace {

Result<std::string_view> find_message(std::string_view bytes) {
  if (!bytes.starts_with(magic))
    return failure("not a Perch artifact");
  if (bytes.size() < message_at)
    return failure("the artifact is truncated");
  std::uint32_t version = 0;
  std::memcpy(&version, bytes.data() + magic.size(), sizeof version);
  if (version != format_version)
    return failure("the artifact has format " + std::to_string(version) + ", but this Perch reads format " +
                   std::to_string(format_version));
  return bytes.substr(message_at);
}

Result<Artifact> parse_message(std::string_view message) {
  Result<Artifact> artifact = wire::parse<Artifact>(message, "artifact");
  if (artifact &&
      !std::ranges::all_of(artifact->regions, [](const auto& region) { return is_valid(region); }))
    return failure("the artifact describes an impossible array or kernel");
  return artifact;
}

} // namespace

Result<Artifact> decode_artifact(std::string_view bytes) {
  const Result<std::string_view> message = find_message(bytes);
  if (message && std::memcmp(hash(*message).data(), bytes.data() + checksum_at, sizeof(Digest)) != 0)
    return failure("the artifact is truncated or corrupt: its checksum does not match");
  return message.and_then(parse_message);
}

Result<Artifact> decode_checked_artifact(std::string_view bytes) {
  return find_message(bytes).and_then(parse_message);
}

} // namespace perch
