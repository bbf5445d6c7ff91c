#include "cache/failures.h"

#include <ctime>

namespace perch {
namespace {

constexpr std::size_t longest_error = 2048;

} // namespace

void insert_failure(sql::Database& database, const Key& key, std::int64_t toolchain,
                    const RememberedFailure& failure) {
  database.run("DELETE FROM failures WHERE key = ? OR until <= ?", key, std::time(nullptr));
  database.run("DELETE FROM failures WHERE key IN"
               " (SELECT key FROM failures ORDER BY until DESC LIMIT -1 OFFSET ?)",
               most_failures - 1);
  database.run("INSERT INTO failures VALUES (?, ?, ?, ?, ?, ?)", key, toolchain, failure.limits,
               failure.until, failure.reason, std::string_view(failure.error).substr(0, longest_error));
}

std::optional<RememberedFailure> find_failure(sql::Database& database, const Key& key) {
  sql::Statement row = database.query("SELECT reason, error, until, worker, libdevice, ptxas, linker, limits"
                                      " FROM failures JOIN toolchains ON id = toolchain"
                                      " WHERE key = ? AND until > ?",
                                      key, std::time(nullptr));
  if (!row.step())
    return std::nullopt;
  return RememberedFailure{.reason = row.bytes(0),
                           .error = row.bytes(1),
                           .until = row.number(2),
                           .tools = {row.bytes(3), row.bytes(4), row.bytes(5), row.bytes(6)},
                           .limits = row.bytes(7)};
}

} // namespace perch
