// The state that lifting one nest shares between its statements.
#pragma once

#include "daemon/compiler/lift/binder.h"
#include "daemon/compiler/lift/delinearise.h"
#include "daemon/compiler/lift/pieces.h"
#include "daemon/compiler/lift/shapes.h"
#include "daemon/compiler/nest/nest.h"

#include <polly/ScopInfo.h>

namespace perch::compiler {

class Lifter {
public:
  Lifter(polly::Scop& scop, Nest& nest, Site& site);

  /// The same object over the nest's own parameters.
  isl::set adopt(const isl::set& set) const;
  isl::map adopt(const isl::map& map) const;
  isl::pw_aff adopt(const isl::pw_aff& function) const;

  /// The nest's array for one of Polly's.
  unsigned array(const polly::ScopArrayInfo& info);
  unsigned array(const polly::MemoryAccess& access); // For a load or a store.

  /// The array through which the value leaves the region, if a statement has to write it there.
  std::optional<unsigned> result_array(llvm::Value* value) const;

  unsigned add_array(Array array, llvm::Value* named_after);

  /// One that Polly's model does not have.
  unsigned add_parameter(llvm::Value* bound, unsigned bits, std::string name);

  void lift_results();
  void lift_links();
  void lift_early_loads();
  void lift_blanks();

  polly::Scop& scop;
  Nest& nest;
  Site& site;
  Binder binder;
  Delinearised delinearised;
  DeclaredRows declared_rows;
  llvm::DenseMap<const llvm::Value*, LiftedPiece> pieces; // By their calls.

private:
  unsigned add_scalar(llvm::Value* value, const std::optional<Slot>& slot);
  unsigned add_memory(const polly::ScopArrayInfo& info, const Delinearised::Shape& shape);
  unsigned add_alarm();
  isl::set where_needed(llvm::LoadInst& load) const;

  isl::space polly_parameters_;
  llvm::DenseMap<const polly::ScopArrayInfo*, unsigned> arrays_;
  llvm::DenseMap<unsigned, unsigned> views_;
  llvm::DenseMap<llvm::Value*, unsigned> results_;
};

/// Fills in the statement's accesses and function. Its domain is set already.
void lift_statement(Lifter& lifter, polly::ScopStmt& source, Statement& statement);

} // namespace perch::compiler
