// One module's jscop files: the one that the user gave, and the one that they asked for.
#pragma once

#include "daemon/compiler/analyse/analyse.h"
#include "daemon/compiler/jscop/file.h"
#include "daemon/compiler/lift/site.h"
#include "proto/request.h"

#include <set>

namespace perch::compiler::jscop {

/// Whatever is wrong with the user's file is thrown as a Rejection.
class Exchange {
public:
  Exchange(const CompileOptions& options, const Remarks& remarks);

  bool is_wanted() const { return exporting_ || !given_.empty(); }

  /// For a nest that was just analysed. Sets Nest::imported if the file has a schedule for it.
  void visit(const llvm::Function& function, const std::string& title, Nest& nest, const Site& site,
             Dependences& dependences);

  /// Ends a nest. `why` says why it has no code at all, if so. One that is then split up is not exported,
  /// since its parts are.
  void conclude(const Decline* why);

  /// Once all nests are done. The exported file, if one was asked for.
  std::string finish() const;

private:
  struct Given {
    Scop scop;
    bool used = false;
    std::string fault; // Why the last nest of its name did not use it.
  };

  /// The nest at hand.
  struct Visit {
    std::string title;
    Given* imported = nullptr;
    std::optional<Scop> exported;
  };

  void import(llvm::ArrayRef<std::string> names, Nest& nest, const Site& site, Dependences& dependences);

  const Remarks& remarks_;
  bool exporting_;
  std::vector<Given> given_;
  std::vector<Scop> exported_;
  std::vector<std::string> names_; // Of the nests so far.
  std::set<std::string> parts_;    // The names that the parts of imported nests would have.
  Visit visit_;
};

} // namespace perch::compiler::jscop
