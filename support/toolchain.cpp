#include "support/toolchain.h"

#include "support/environment.h"
#include "support/files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace perch {
namespace {

using Paths = std::vector<std::string>;

bool usable(const std::string& path, int mode) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), mode) == 0;
}

/// Relative entries are left out: they would run whatever the working directory holds.
Paths path_folders() {
  Paths folders;
  const std::string path = variable("PATH");
  for (std::size_t start = 0; start < path.size();) {
    const std::size_t end = std::min(path.find(':', start), path.size());
    if (path[start] == '/')
      folders.push_back(path.substr(start, end - start));
    start = end + 1;
  }
  folders.emplace_back("/usr/bin");
  return folders;
}

Paths cuda_roots() {
  Paths roots{parent_path(program_folder()) + "/cuda"};
  for (const char* name : {"CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX"})
    if (const std::string root = variable(name); !root.empty())
      roots.push_back(absolute_path(root));
  for (const std::string& folder : path_folders())
    if (const std::string ptxas = folder + "/ptxas"; usable(ptxas, X_OK))
      roots.push_back(parent_path(parent_path(real_path(ptxas))));
  roots.insert(roots.end(),
               {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda", "/usr/lib/nvidia-cuda-toolkit"});
  return roots;
}

std::string first_usable(const Paths& folders, std::initializer_list<const char*> names, int mode) {
  for (const std::string& folder : folders)
    for (const char* name : names)
      if (std::string path = folder + "/" + name; usable(path, mode))
        return path;
  return {};
}

std::string chosen(const std::string& choice, int mode) {
  return choice != "none" && usable(choice, mode) ? absolute_path(choice) : "";
}

} // namespace

std::string find_libdevice(const std::string& choice) {
  if (!choice.empty())
    return chosen(choice, R_OK);
  return first_usable(cuda_roots(), {"nvvm/libdevice/libdevice.10.bc", "libdevice/libdevice.10.bc"}, R_OK);
}

std::string find_ptxas(const std::string& choice) {
  if (!choice.empty())
    return chosen(choice, X_OK);
  const std::string in_toolkit = first_usable(cuda_roots(), {"bin/ptxas"}, X_OK);
  return in_toolkit.empty() ? first_usable(path_folders(), {"ptxas"}, X_OK) : in_toolkit;
}

std::string find_linker(const std::string& choice) {
  if (!choice.empty())
    return chosen(choice, X_OK);
  // GNU ld links a small object eight times as fast as lld, which has to load LLVM first.
  const Paths folders = path_folders();
  const std::string gnu = first_usable(folders, {"ld.bfd", "ld"}, X_OK);
  return gnu.empty() ? first_usable(folders, {"ld.lld-22", "ld.lld"}, X_OK) : gnu;
}

std::string find_libdevice() {
  return find_libdevice(variable("PERCH_LIBDEVICE"));
}

std::string find_ptxas() {
  return find_ptxas(variable("PERCH_PTXAS"));
}

std::string find_linker() {
  return find_linker(variable("PERCH_LINKER"));
}

} // namespace perch
