#include "hosts/cc/compiler.h"

#include "support/environment.h"
#include "support/files.h"
#include "support/process.h"

#include <sys/stat.h>
#include <unistd.h>

namespace perch::cc {
namespace {

bool is_program(const std::string& path) {
  struct stat file{};
  return stat(path.c_str(), &file) == 0 && S_ISREG(file.st_mode) && access(path.c_str(), X_OK) == 0;
}

std::string file_name(const std::string& path) {
  return path.substr(path.rfind('/') + 1);
}

/// The dot in "gcc-4.9" starts none.
bool has_suffix(const std::string& name) {
  for (std::size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1))
    if (name[dot + 1] < '0' || name[dot + 1] > '9')
      return true;
  return false;
}

} // namespace

bool names_compiler(const std::string& word) {
  return !word.starts_with('-') && !word.starts_with('@') && !has_suffix(file_name(word)) &&
         find_program(word);
}

std::string usual_compiler(const std::string& wrapper) {
  const std::string name = wrapper == "cc" ? "clang" : wrapper == "c++" ? "clang++" : "flang";
  const std::string versioned = name + "-" PERCH_LLVM_MAJOR;
  const std::string beside_llvm = PERCH_LLVM_PROGRAMS "/" + name;
  return !find_program(versioned) && is_program(beside_llvm) ? beside_llvm : versioned;
}

Result<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos)
    return is_program(name) ? Result<std::string>(name) : failure(name + " is not a program");
  std::string folders = variable("PATH", "/usr/bin:/bin") + ":";
  for (std::size_t start = 0, end = 0; (end = folders.find(':', start)) != std::string::npos; start = end + 1)
    if (std::string path = (end == start ? "." : folders.substr(start, end - start)) + "/" + name;
        is_program(path))
      return path;
  return failure(name + " was not found on PATH; install it, or name a compiler before the other arguments");
}

Result<Family> identify(const std::string& path) {
  // Asking starts a second process, which is spared for the LLVM that Perch was built with.
  const std::string real = real_path(path);
  if (parent_path(real) == real_path(PERCH_LLVM_PROGRAMS))
    return file_name(real).starts_with("flang") ? Family::flang : Family::clang;
  const std::string version = run_program({{path, "--version"}}).value_or(Finished()).output;
  if (version.find("clang version " PERCH_LLVM_MAJOR ".") != std::string::npos)
    return Family::clang;
  if (version.find("flang version " PERCH_LLVM_MAJOR ".") != std::string::npos)
    return Family::flang;
  return failure(path + " is not clang or flang " PERCH_LLVM_MAJOR);
}

} // namespace perch::cc
