// Whom perchd lets in on this machine: its own user, root, and the members of one group if it is given one.
// Members may call it and read the cache. They can write nothing but the log of their hits.
#pragma once

#include "daemon/service/caller.h"
#include "support/descriptor.h"

#include <sys/types.h>

#include <optional>

namespace perch {

using Group = std::optional<gid_t>;

/// By its name or number. No value for an empty name. A failure continues "It must be ".
Result<Group> find_group(const std::string& name);

/// Gives the directory and its files the group's modes, or takes those back from an earlier group. It sets
/// the umask to match, for the files that SQLite creates. The caller must hold the directory's lock.
Result<> set_cache_modes(const std::string& directory, Group group);

Result<> set_socket_mode(const std::string& path, Group group);

/// Fails for a stranger. A socket's own mode is not relied on, since systemd may have made it.
Result<Caller> identify_local_caller(const Descriptor& connection, Group group);

} // namespace perch
