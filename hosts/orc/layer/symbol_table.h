// The table that `expose` adds to a module, as it lies in memory once the module is linked. Needs no LLVM.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

namespace perch::orc {

struct Symbol {
  void* address;
  void* target; // Where a call of `address` jumps first. Null unless it is a function that can be swapped.
};

struct SymbolTable {
  std::uint64_t count;
  Symbol* symbols;
  const char* names; // One for each symbol, each ended by a NUL.
};

using SymbolIndex = std::unordered_map<std::string_view, Symbol*>;

inline SymbolIndex index_by_name(const SymbolTable& table) {
  SymbolIndex index(table.count);
  const char* next = table.names;
  for (std::uint64_t i = 0; i < table.count; ++i) {
    const std::string_view name = next;
    index.emplace(name, &table.symbols[i]);
    next += name.size() + 1;
  }
  return index;
}

} // namespace perch::orc
