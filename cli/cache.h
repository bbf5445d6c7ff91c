// The commands below `perch cache`. Each acts on the cache directory, and never on a server's shared cache.
#pragma once

#include "proto/cache_change.h"

namespace perch::cli {

Result<> cache_list();
Result<> cache_show(const std::string& key_prefix);
Result<> cache_stats();
Result<> cache_clear();

/// Fails if anything is damaged, and stays so.
Result<> cache_verify(bool repair);

Result<> cache_keygen(const std::string& key_file);

/// A `bundle` of "-" is standard output or input. An empty `key_file` means PERCH_KEY_FILE.
Result<> cache_export(const std::string& bundle, const std::string& key_file);
Result<> cache_import(const std::string& bundle, const std::string& key_file);

/// Has the directory's daemon, which is its only writer, do "import" or "repair".
Result<CacheChange> change_cache(const std::string& verb, const ImportCall& call = {});

} // namespace perch::cli
