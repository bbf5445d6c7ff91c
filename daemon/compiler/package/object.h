// A unit's machine code, and what its symbols stand for in the artifact.
#pragma once

#include "daemon/compiler/package/imports.h"
#include "daemon/compiler/package/units.h"
#include "daemon/compiler/reuse/parts.h"
#include "proto/artifact.h"
#include "proto/request.h"

namespace perch::compiler {

class ObjectMaker {
public:
  /// `module` is the one that the units were cut from.
  ObjectMaker(const llvm::Module& module, HostDefinitions definitions, const CompileOptions& options,
              Parts& parts);

  /// An object file that is ready to link. With CompileOptions::keep_host_ir, the optimised unit is also
  /// linked into `host_ir`.
  std::string make(const Unit& unit, llvm::Module& host_ir);

  /// Those of the objects so far, in the order of their slots.
  const std::vector<Import>& imports() const { return imports_; }

private:
  std::string final_name(const Unit& unit, const std::string& symbol);
  std::size_t import(const std::string& name);

  const llvm::Module& module_;
  HostDefinitions definitions_;
  const CompileOptions& options_;
  Parts& parts_;
  std::vector<Import> imports_;
  std::map<std::string, std::size_t> slots_; // By the name in `module_`.
};

} // namespace perch::compiler
