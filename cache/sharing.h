// What a reader must know before it uses SQLite in another's process. That may have configured the same copy
// of the library, put a copy of its own in its place, or have a second one beside it.
#pragma once

#include <string>

namespace perch::sql {

/// Otherwise the first connection does it.
void start_library();

/// False if the library was built or configured without its mutexes.
bool is_thread_safe();

/// Whether any of this process's descriptors is of that file. POSIX locks belong to the process, so a second
/// copy of SQLite would not see the first one's. It would truncate the index that the first has mapped, and
/// drop all of its locks by closing the file.
bool is_open_in_process(const std::string& path);

} // namespace perch::sql
