#pragma once

#include "cache/schema.h"

#include <array>
#include <atomic>

namespace perch {

/// Spares a long-lived reader the checksum of a row that it has tested before, which is most of what a hit
/// costs. It keeps a quick hash of each such row, so damage that comes later is still found. Any thread may
/// call it.
class CheckedRows {
public:
  bool is_intact(const Key& key, std::string_view checksum, std::string_view artifact);

private:
  std::array<std::atomic<std::size_t>, 16384> marks_{};
};

std::optional<Row> find_row(sql::Database& database, const Key& key, CheckedRows* checked);

} // namespace perch
