#pragma once

#include <llvm/ADT/BitVector.h>

#include <vector>

namespace perch::compiler {

/// A directed graph on a few numbered nodes.
class Graph {
public:
  explicit Graph(unsigned nodes) : successors_(nodes, llvm::BitVector(nodes)) {}

  void add(unsigned from, unsigned to) { successors_[from].set(to); }
  bool has(unsigned from, unsigned to) const { return successors_[from].test(to); }

  /// The graph that has an edge for each path in this one.
  Graph closure() const {
    Graph paths = *this;
    for (unsigned via = 0; via < successors_.size(); ++via)
      for (llvm::BitVector& reached : paths.successors_)
        if (reached.test(via))
          reached |= paths.successors_[via];
    return paths;
  }

private:
  std::vector<llvm::BitVector> successors_;
};

} // namespace perch::compiler
