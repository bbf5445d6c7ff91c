#include "daemon/compiler/package/link.h"

#include "support/files.h"
#include "support/process.h"

#include <link.h>

namespace perch::compiler {
namespace {

/// The back end calls into these: memcpy, floor, 128-bit division and the like. This process has them loaded.
void add_system_libraries(std::vector<std::string>& arguments) {
  auto add = [](dl_phdr_info* library, std::size_t, void* list) {
    std::string_view path = library->dlpi_name;
    if (path.ends_with("/libm.so.6") || path.ends_with("/libc.so.6") || path.ends_with("/libgcc_s.so.1") ||
        path.ends_with("/libmvec.so.1"))
      static_cast<std::vector<std::string>*>(list)->emplace_back(path);
    return 0;
  };
  dl_iterate_phdr(add, &arguments);
}

} // namespace

Result<std::string> link_shared(const std::string& linker, std::span<const std::string> objects) {
  if (linker.empty())
    return failure("no linker was found; install binutils, or name one with PERCH_LINKER");
  auto folder = TemporaryFolder::create();
  if (!folder)
    return failure(folder.error());
  std::string output = folder->path() + "/artifact.so";
  Command command{{linker, "-shared", "-Bsymbolic", "--eh-frame-hdr", "-z", "noexecstack", "-z", "relro",
                   "-z", "now", "-o", output}};
  for (std::size_t index = 0; index < objects.size(); ++index) {
    command.arguments.push_back(folder->path() + "/" + std::to_string(index) + ".o");
    if (const Result<> written = write_file(command.arguments.back(), objects[index]); !written)
      return failure(written.error());
  }
  command.arguments.emplace_back("--as-needed");
  add_system_libraries(command.arguments);

  Result<Finished> run = run_program(command);
  if (!run)
    return failure(run.error());
  if (!run->succeeded())
    return failure("the linker " + describe_ending(*run) + ": " +
                   run->errors.substr(0, run->errors.find('\n')));
  return read_file(output);
}

} // namespace perch::compiler
