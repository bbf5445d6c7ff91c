// What a path that is given for prefetching stands for. The command line and the C API share this.
#pragma once

#include "support/result.h"

#include <functional>
#include <string>
#include <vector>

namespace perch {

/// By its suffix, .ll or .bc.
bool is_module_name(const std::string& path);

/// A compile_commands.json, or any other name that ends in .json.
bool is_database(const std::string& path);

bool is_folder(const std::string& path);

struct Listing {
  std::vector<std::string> files;  // Sorted. Only ordinary ones, since reading a pipe could take for ever.
  std::vector<std::string> errors; // One for each folder that cannot be read.
};

/// The files below `folder`. Whatever is hidden, and links to folders, are passed over. `on_folder` is told
/// of each folder before it is read.
Listing list_files(const std::string& folder, const std::function<void(const std::string&)>& on_folder = {});

/// A folder's modules. A database in it is not used: it names programs to run, so it must be asked for.
Listing list_modules(const std::string& folder);

/// Refuses at once what the daemon would refuse for its size.
Result<std::string> read_module_file(const std::string& path);

} // namespace perch
