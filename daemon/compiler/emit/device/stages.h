#pragma once

#include "daemon/compiler/emit/device/function.h"

namespace perch::compiler {

/// Fills a phase's stages. All the block's threads take part, and go through registers, so that the loads
/// can be on their way while the stages are still in use.
class StageLoader {
public:
  /// `thread` counts the block's threads.
  StageLoader(DeviceFunction& function, const Staging& staging, llvm::Value* thread);

  /// Loads the boxes of the tile and chunk that `of_tile` names.
  void fetch();

  /// Stores what was last fetched. It must stand between barriers.
  void put();

private:
  /// One load by each thread.
  struct Turn {
    const Stage* stage;
    long first;                             // The number of thread zero's load.
    std::optional<Numbers> shift;           // From the thread's first load, if the same for all threads.
    llvm::SmallVector<llvm::Value*> locals; // For each element of the vector.
  };

  std::vector<Integer> load_at(const Stage& stage, llvm::Value* n);
  void each_turn(llvm::function_ref<void(const Turn&, llvm::ArrayRef<Integer> at)> emit);
  std::vector<Integer> subscripts(const Stage& stage, llvm::ArrayRef<Integer> at);
  void fetch_each_element();

  DeviceFunction& f_;
  llvm::Value* thread_;
  std::vector<Turn> turns_;
  Test incomplete_; // Some box has an element that may not be read.
  std::map<const Stage*, Test> readable_;
};

} // namespace perch::compiler
