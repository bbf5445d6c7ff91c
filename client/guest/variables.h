// setenv frees the array that getenv walks, and a host need not expect a library to read it behind its back.
// So libperch reads the environment only where the host asks it to, and works from a copy everywhere else.
#pragma once

namespace perch {

/// Until the next call, `variable` answers on every thread as it would have now.
void copy_variables();

} // namespace perch
