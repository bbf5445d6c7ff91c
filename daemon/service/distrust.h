// What perchd withholds from a caller who may not administer it, and so might mean harm to the others.
#pragma once

#include "cache/key.h"
#include "daemon/service/caller.h"
#include "daemon/service/worker.h"

namespace perch {

/// Under which name a compile's parts are kept: none for the pool that all compiles read, or else its key.
///
/// perchd cannot check a part against the key that a worker gives it, and hostile IR may have taken that
/// worker over. A pool for each caller would not do: one could spoil its own, and then be the first to ask
/// for another's module, whose artifact everybody gets. Under the request's key, a module can spoil only
/// itself.
///
/// A renewal is begun by an administrator, but of a module that anybody may have sent.
std::string part_scope(const WorkerSettings& settings, const Caller& caller, const Key& key, bool renewal);

/// Whether the caller may have a worker read that path as its libdevice. The error does not tell whether the
/// file exists.
Result<> check_named_libdevice(const WorkerSettings& settings, const Caller& caller, const std::string& path);

} // namespace perch
