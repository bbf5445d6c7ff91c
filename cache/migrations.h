// How cache.db gets its layout, whether it is new or was made by an earlier release.
//
// Two numbers describe a database. `PRAGMA user_version` is what a reader must understand (see schema.h). The
// highest step in the table `migrations` is what a writer must understand. Each function throws sql::Error.
#pragma once

#include "cache/database.h"

#include <span>

namespace perch {

struct Migration {
  const char* name;
  const char* script;
};

/// Only ever appended to.
std::span<const Migration> migrations();

/// How many steps the database has had. Throws if a later release has changed it.
std::size_t steps_taken(sql::Database& database);

/// Takes the steps that are missing, each in a transaction. Changes nothing if it throws for a later release.
void migrate(sql::Database& database);

} // namespace perch
