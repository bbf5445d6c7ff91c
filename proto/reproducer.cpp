// The file is "PERCHRUN" and three frames: a message about the run, a TuningChange and a CompileRequest.
#include "proto/reproducer.h"

#include "proto/frame.h"
#include "proto/wire.h"

#include <sys/stat.h>

#include <cstring>

namespace perch {

template <>
struct wire::Fields<RecordedTool> {
  static void visit(auto& x, auto&& field) {
    field(1, x.path);
    field(2, x.size);
    field(3, x.changed);
  }
};

template <>
struct wire::Fields<Reproducer> {
  static void visit(auto& x, auto&& field) {
    field(1, x.version);
    field(2, x.error);
    field(3, x.worker);
    field(4, x.libdevice);
    field(5, x.ptxas);
    field(6, x.linker);
    field(7, x.time_limit);
    field(8, x.memory_limit);
  }
};

namespace {

constexpr std::string_view magic = "PERCHRUN";

Result<std::string_view> take_frame(std::string_view& bytes) {
  std::uint64_t length = 0;
  if (bytes.size() >= sizeof length)
    std::memcpy(&length, bytes.data(), sizeof length);
  if (bytes.size() < sizeof length || length > bytes.size() - sizeof length)
    return failure("the reproducer is truncated");
  const std::string_view frame = bytes.substr(sizeof length, length);
  bytes.remove_prefix(sizeof length + length);
  return frame;
}

} // namespace

RecordedTool record_tool(const std::string& path) {
  struct stat file{};
  if (stat(path.c_str(), &file) != 0)
    return {path};
  return {path, static_cast<std::uint64_t>(file.st_size),
          file.st_ctim.tv_sec * std::uint64_t{1'000'000'000} + file.st_ctim.tv_nsec};
}

std::string encode(const Reproducer& reproducer) {
  return std::string(magic) + to_frame(wire::payload(reproducer)) +
         to_frame(encode(TuningChange{.store = reproducer.tunings})) + to_frame(encode(reproducer.request));
}

Result<Reproducer> decode_reproducer(std::string_view bytes) {
  if (!bytes.starts_with(magic))
    return failure("it is not a reproducer; perchd keeps those in the cache directory, under crashes/");
  bytes.remove_prefix(magic.size());
  Result<Reproducer> reproducer = take_frame(bytes).and_then(
      [](std::string_view message) { return wire::parse<Reproducer>(message, "reproducer"); });
  if (!reproducer)
    return reproducer;
  Result<TuningChange> tunings = take_frame(bytes).and_then(decode_tuning_change);
  if (!tunings)
    return failure(tunings.error());
  Result<CompileRequest> request = take_frame(bytes).and_then(decode_request);
  if (!request)
    return failure(request.error());
  reproducer->tunings = std::move(tunings->store);
  reproducer->request = std::move(*request);
  return reproducer;
}

} // namespace perch
