// The input is an artifact's message. It is given a right checksum, or no change would get past that. It is
// also tried as a whole artifact, as a device module, and as a worker's messages about parts.
#include "proto/checked_artifact.h"
#include "proto/device_module.h"
#include "proto/frame.h"
#include "proto/part.h"
#include "support/hash.h"
#include "tests/fuzz/fuzz.h"
#include "tests/proto/sample.h"

#include <bit>

namespace perch::fuzz {
namespace {

constexpr std::size_t checksum_at = 12;
constexpr std::size_t message_at = checksum_at + sizeof(Digest);

std::string with_header(std::string_view message) {
  static const std::string start = encode(Artifact()).substr(0, checksum_at);
  const Digest checksum = hash(message);
  return start + std::string(checksum.begin(), checksum.end()) + std::string(message);
}

void check_device_module(std::string_view bytes) {
  const Result<DeviceModule> module = require_round_trip(bytes, decode_device_module);
  if (!module)
    return;
  require(*decode_device_module(encode(*module)) == *module);
  const std::vector<DeviceName> names = names_of(module->kernels);
  for (const DeviceKernel& kernel :
       std::span(module->kernels).first(std::min<std::size_t>(names.size(), 8))) {
    for (const auto* indices : {&kernel.uses, &kernel.writes})
      for (const std::uint32_t index : *indices)
        require(index < module->variables.size());
    for (const DeviceParameter& parameter : kernel.parameters)
      for (const std::uint64_t offset : parameter.pointers)
        require(offset + sizeof(void*) <= parameter.size);
    const Result<std::size_t> found = find_name(names, kernel.name.symbol, "kernel");
    require(found && names[*found].symbol == kernel.name.symbol);
    require(find_name(names, kernel.name.source, "kernel").value_or(0) < names.size());
  }
}

/// The runtime divides by these, and indexes with them.
void check_region(const RegionInfo& region) {
  for (const ArrayInfo& array : region.arrays) {
    require(array.rank > 0 && array.element_size > 0 && std::has_single_bit(array.alignment));
    for (const FloatField& field : array.float_fields)
      require(field.period > 0);
  }
  for (const KernelInfo& kernel : region.kernels)
    require(kernel.dimensions <= 3 && kernel.block[0] > 0 && kernel.block[1] > 0 && kernel.block[2] > 0);
}

void check_artifact(std::string_view message) {
  std::string bytes = with_header(message);
  const Result<Artifact> artifact = require_round_trip(bytes, decode_artifact);
  require(artifact.has_value() == decode_checked_artifact(bytes).has_value());
  if (!artifact)
    return;
  require(*decode_artifact(encode(*artifact)) == *artifact);
  for (const RegionInfo& region : artifact->regions)
    check_region(region);
  check_device_module(artifact->device_module);
  bytes[bytes.size() / 2] ^= 1;
  require(!decode_artifact(bytes));
}

/// Each message is taken from the front, whole, and nothing else is touched.
void check_parts(std::string_view input) {
  std::string output(input);
  for (std::size_t before = output.size(); const auto message = take_part_message(output);
       before = output.size()) {
    require(output.size() < before);
    std::string again = to_frame(encode(*message));
    const auto same = take_part_message(again);
    require(same && again.empty() && same->kind == message->kind && same->key == message->key &&
            same->bytes == message->bytes);
  }
  require(input.ends_with(output));
}

} // namespace

void check(std::string_view input) {
  check_artifact(input);
  require_round_trip(input, decode_artifact);
  check_device_module(input);
  check_parts(input);
}

std::vector<std::string> seeds() {
  const DeviceModule kernels{
      .ptx = ".version 6.0",
      .kernels = {{.name = {"_Z4blurIfEvPf", "blur<float>", "(float*)"},
                   .parameters = {{.size = 16, .pointers = {0, 8}}, {.size = 8, .is_pointer = true}},
                   .required_block = {32, 4, 1},
                   .uses = {0},
                   .writes = {0}},
                  {.name = {"_Z4blurIdEvPd", "blur<double>", "(double*)"}}},
      .variables = {{.name = {"table", "table"}, .size = 8, .initial = "abc"}}};
  Artifact portable = test::sample_artifact();
  portable.regions[0].opencl = {.source = "kernel void gemm_0() {}", .doubles = true};
  portable.regions[0].kernels[0].buffers = {{.parameter = 1, .array = 1, .mask = true}};
  return {encode(test::sample_artifact()),
          encode(test::sample_artifact()).substr(message_at),
          encode(portable).substr(message_at),
          encode(Artifact{.device_module = encode(kernels)}).substr(message_at),
          encode(kernels),
          to_frame(encode(PartMessage{"region", "key"})) +
              to_frame(encode(PartMessage{"object", "key", "ELF"})) + to_frame("\x08\x02")};
}

} // namespace perch::fuzz
