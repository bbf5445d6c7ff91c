// The parts that artifacts are made from, as proto/part.h describes them. Each function throws sql::Error.
#pragma once

#include "cache/database.h"
#include "cache/key.h"
#include "cache/provenance.h"
#include "proto/part.h"

namespace perch {

/// The worker's key says what was compiled, and this adds what compiled it.
Key part_key(const PartMessage& message, const Provenance& tools);

struct FoundPart {
  std::string bytes; // Empty for a miss.
  bool corrupt = false;
};

/// A corrupt part is a miss.
FoundPart find_part(sql::Database& database, const Key& key);

void insert_part(sql::Database& database, const Key& key, const PartMessage& part, std::int64_t toolchain);

struct PartTotals {
  std::int64_t regions = 0;
  std::int64_t objects = 0;
  std::int64_t bytes = 0;
};

/// Zeros for a database that has no such table.
PartTotals total_parts(sql::Database& database);

} // namespace perch
