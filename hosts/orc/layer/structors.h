#pragma once

#include <memory>
#include <string>

namespace llvm {
class Module;
} // namespace llvm

namespace perch::orc {

/// LLJIT's platform finds static constructors and destructors only in what `addIRModule` is given. So this
/// moves the two lists to a module of their own, which only declares the functions. `name` must be unique in
/// the process. Null if there are no lists.
std::unique_ptr<llvm::Module> take_structors(llvm::Module& module, const std::string& name);

} // namespace perch::orc
