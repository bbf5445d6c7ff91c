#include "daemon/fleet/shared_entry.h"

#include "proto/artifact.h"
#include "proto/wire.h"

namespace perch {

template <>
struct wire::Fields<SharedEntry> {
  static void visit(auto& x, auto&& field) {
    field(1, x.reply.status);
    field(2, x.reply.artifact);
    field(3, x.reply.error);
    field(4, x.reply.compile_microseconds);
    field(5, x.reply.reason);
    field(6, x.until);
    field(7, x.limits);
    field(8, x.witness);
    field(9, x.confirmed);
  }
};

std::string seal_entry(const SealKey& key, const std::string& name, const SharedEntry& entry) {
  return seal(key, "redis entry " + name, wire::payload(entry));
}

Result<SharedEntry> open_entry(const SealKey& key, const std::string& name, std::string_view sealed) {
  Result<SharedEntry> entry = unseal(key, "redis entry " + name, sealed).and_then([](std::string_view bytes) {
    return wire::parse<SharedEntry>(bytes, "entry");
  });
  if (entry && entry->reply.status != CompileStatus::failed)
    if (const Result<Artifact> artifact = decode_artifact(entry->reply.artifact); !artifact)
      return failure(artifact.error());
  return entry;
}

} // namespace perch
