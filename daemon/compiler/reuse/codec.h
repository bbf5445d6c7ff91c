// Bytes for whatever `walk` can visit. Only the build that wrote them reads them, so they have no versions.
#pragma once

#include "daemon/compiler/nest/nest.h"
#include "daemon/compiler/reuse/walk.h"

namespace perch::compiler {

template <typename T>
concept Scalar = std::is_arithmetic_v<T> || std::is_enum_v<T>;

/// A function goes by its name. Types, modules and isl's objects can only be written: they are for keys.
struct Writer {
  void operator()(const Scalar auto& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void operator()(const Count& count) { (*this)(count.value); }
  void operator()(const std::string& text);
  void operator()(const llvm::Function* function);

  void operator()(const llvm::Type* type);
  void operator()(const std::unique_ptr<llvm::Module>& module);
  void operator()(const isl::set& set);
  void operator()(const isl::map& map);
  void operator()(const isl::union_map& map);
  void operator()(const isl::pw_aff& function);
  void operator()(const isl::schedule& schedule);
  void operator()(const std::shared_ptr<isl_ctx>& /*context*/) {}
  void operator()(const std::unique_ptr<Watchdog>& /*watchdog*/) {}

  std::string bytes;
};

/// Throws std::runtime_error if the bytes end too soon.
struct Reader {
  void operator()(Scalar auto& value) {
    take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  }
  void operator()(Count& count) { (*this)(count.value); }
  void operator()(std::string& text);
  void operator()(llvm::Function*& function);

  std::string_view take(std::size_t size);

  std::string_view bytes;
  const llvm::Module* module = nullptr; // Where the functions are.
};

} // namespace perch::compiler
