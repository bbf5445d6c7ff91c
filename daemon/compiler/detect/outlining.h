#pragma once

#include "daemon/compiler/detect/parked_loop.h"

#include <llvm/ADT/SmallPtrSet.h>

#include <list>

namespace perch::compiler {

class Speculation;

/// While this lives, the function has calls of pieces in the place of its irregular inner loops and loads.
/// Each is there for the sake of one loop, its *anchor*, and should go once no region can take that loop.
class Outlining {
public:
  Outlining(llvm::Function& function, Speculation& speculation)
      : function_(function), speculation_(speculation) {}
  Outlining(const Outlining&) = delete;
  Outlining& operator=(const Outlining&) = delete;
  ~Outlining();

  /// Makes pieces of what has not been one yet.
  void outline();

  /// The headers of the pieces' anchors.
  std::vector<const llvm::BasicBlock*> anchors() const;

  /// Puts back the pieces of these anchors. It returns the blocks that came back inside a region's original.
  std::vector<llvm::BasicBlock*> restore(llvm::ArrayRef<const llvm::BasicBlock*> anchors);

  std::vector<const Piece*> pieces_in(llvm::function_ref<bool(const llvm::BasicBlock*)> holds) const;

  /// Notes that a region was spliced in ahead of the pieces.
  void cover(llvm::ArrayRef<const Piece*> pieces);

private:
  struct Entry {
    Piece piece;
    const llvm::BasicBlock* anchor = nullptr;
    ParkedLoop loop;
    llvm::LoadInst* load = nullptr; // In no block.
    bool covered = false;
  };

  bool outline_a_loop();
  void outline_reads();
  static std::vector<llvm::BasicBlock*> restore(Entry& entry);

  llvm::Function& function_;
  Speculation& speculation_;
  std::list<Entry> entries_;
  llvm::SmallPtrSet<const llvm::Value*, 16> tried_; // Loop headers and loads.
  unsigned loops_ = 0;
};

} // namespace perch::compiler
