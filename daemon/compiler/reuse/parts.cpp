#include "daemon/compiler/reuse/parts.h"

#include "proto/frame.h"
#include "proto/part.h"

#include <fmt/format.h>

#include <link.h>
#include <stdexcept>
#include <sys/stat.h>

namespace perch::compiler {
namespace {

/// The size and time of this program and of each library in it. perchd knows only the file that it started,
/// but most of the compiler is libLLVM, and the C library decides which math has vector forms.
std::string stamp_of_build() {
  std::string stamp;
  auto add = [](dl_phdr_info* object, std::size_t, void* text) {
    if (struct stat file{}; ::stat(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", &file) == 0)
      *static_cast<std::string*>(text) +=
          fmt::format("{} {}.{}\n", file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    return 0;
  };
  dl_iterate_phdr(add, &stamp);
  return stamp;
}

} // namespace

Parts::Parts(int answers, int questions)
    : answers_(answers), questions_(questions), build_(stamp_of_build()) {}

std::string Parts::find_or_make(std::string_view kind, const Digest& inputs,
                                llvm::function_ref<Part()> make) {
  if (questions_ < 0)
    return make().bytes;
  PartMessage message{std::string(kind),
                      to_hex(FieldHasher().add("build", build_).add("inputs", to_hex(inputs)).finish())};
  Result<std::string> found =
      write_frame(questions_, encode(message)).and_then([&] { return read_frame(answers_); });
  if (!found)
    throw std::runtime_error("cannot ask perchd for a part: " + found.error());
  if (!found->empty())
    return std::move(*found);

  Part made = make();
  message.bytes = std::move(made.bytes);
  if (const Result<> sent = made.repeatable ? write_frame(questions_, encode(message)) : Result<>(); !sent)
    throw std::runtime_error("cannot send perchd a part: " + sent.error());
  return std::move(message.bytes);
}

} // namespace perch::compiler
