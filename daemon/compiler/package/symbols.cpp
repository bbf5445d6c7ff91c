#include "daemon/compiler/package/symbols.h"

#include <elf.h>
#include <stdexcept>

namespace perch::compiler {
namespace {

template <typename T>
T read_at(const std::string& object, std::size_t offset) {
  T value{};
  if (object.copy(reinterpret_cast<char*>(&value), sizeof value, offset) != sizeof value)
    throw std::runtime_error("an object file is cut short");
  return value;
}

void write_at(std::string& object, std::size_t offset, const auto& value) {
  object.replace(offset, sizeof value, reinterpret_cast<const char*>(&value), sizeof value);
}

} // namespace

// A longer copy of the string table goes at the end of the file, so nothing else has to move.
std::string rename_symbols(std::string object, llvm::function_ref<std::string(const std::string&)> new_name) {
  const auto file = read_at<Elf64_Ehdr>(object, 0);
  const auto section_at = [&](std::size_t index) { return file.e_shoff + index * sizeof(Elf64_Shdr); };
  for (std::size_t index = 0; index < file.e_shnum; ++index) {
    const auto symbols = read_at<Elf64_Shdr>(object, section_at(index));
    if (symbols.sh_type != SHT_SYMTAB)
      continue;
    auto table = read_at<Elf64_Shdr>(object, section_at(symbols.sh_link));
    std::string strings = object.substr(table.sh_offset, table.sh_size);
    // sh_info counts the local symbols, which come first.
    for (std::size_t at = symbols.sh_info * sizeof(Elf64_Sym); at < symbols.sh_size;
         at += sizeof(Elf64_Sym)) {
      auto symbol = read_at<Elf64_Sym>(object, symbols.sh_offset + at);
      const std::string name = new_name(&strings.at(symbol.st_name));
      symbol.st_name = strings.size();
      strings += name + '\0';
      write_at(object, symbols.sh_offset + at, symbol);
    }
    table.sh_offset = object.size();
    table.sh_size = strings.size();
    write_at(object, section_at(symbols.sh_link), table);
    object += strings;
  }
  return object;
}

} // namespace perch::compiler
