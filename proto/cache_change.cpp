#include "proto/cache_change.h"

#include "proto/wire.h"

namespace perch {

template <>
struct wire::Fields<ImportCall> {
  static void visit(auto& x, auto&& field) {
    field(1, x.records);
    field(2, x.secret);
  }
};

template <>
struct wire::Fields<CacheChange> {
  static void visit(auto& x, auto&& field) {
    field(1, x.error);
    field(2, x.stored);
    field(3, x.present);
    field(4, x.too_large);
    field(5, x.tunings);
    field(6, x.evicted);
    field(7, x.removed);
    field(8, x.set_aside);
  }
};

std::string encode(const ImportCall& call) {
  return wire::payload(call);
}

std::string encode(const CacheChange& change) {
  return wire::payload(change);
}

Result<ImportCall> decode_import_call(std::string_view bytes) {
  return wire::parse<ImportCall>(bytes, "import");
}

Result<CacheChange> decode_cache_change(std::string_view bytes) {
  return wire::parse<CacheChange>(bytes, "reply");
}

} // namespace perch
