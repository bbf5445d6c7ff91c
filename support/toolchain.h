// Finds the outside tools that a compile uses. Each function gives an absolute path, or "" if there is none.
//
// CUDA's files are sought under ../cuda from the programs' folder, $CUDA_HOME, $CUDA_PATH, $CUDA_ROOT,
// $CONDA_PREFIX, the toolkit of a ptxas on $PATH, and then the places where distributions put a toolkit.
#pragma once

#include <string>

namespace perch {

/// `choice` is a path, "none", or empty to search. A chosen file that does not exist gives "".
std::string find_libdevice(const std::string& choice);
std::string find_ptxas(const std::string& choice);
std::string find_linker(const std::string& choice);

/// The same, with the choice taken from PERCH_LIBDEVICE, PERCH_PTXAS and PERCH_LINKER.
std::string find_libdevice();
std::string find_ptxas();
std::string find_linker();

} // namespace perch
