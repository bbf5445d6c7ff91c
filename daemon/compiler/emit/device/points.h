#pragma once

#include "daemon/compiler/emit/device/moves.h"
#include "daemon/compiler/emit/device/partials.h"

namespace perch::compiler {

/// One thread's points, and their registers. It holds no barrier, so threads may differ in what they run of
/// it.
class Points {
public:
  explicit Points(DeviceFunction& function);

  llvm::ArrayRef<Partial> partials() const { return partials_; }

  /// Sets up the cells that this part is the first to use, and stores those that it is the last to.
  void open_cells(unsigned part);
  void close_cells(unsigned part);

  /// Takes the points through one chunk of a phase, which `of_tile` names.
  void run_chunk(const Phase& phase, const Staging& staging);

private:
  using Some = llvm::ArrayRef<unsigned>; // Of the points.

  isl::set in_span(isl::set set) const;
  isl::set in_chunk(isl::set set, const Phase& phase, const Staging& staging) const;
  void each_point_in(const Test& test, Some points, llvm::function_ref<void(Some)> emit);
  void move_cells(unsigned part, bool stores);

  bool may_run_anywhere(unsigned member, const Staging& staging) const;
  isl::set incomplete_chunks(const Phase& phase, const Staging& staging) const;
  void run_whole_chunk(const Phase& phase, const Staging& staging);
  void run_partial_chunk(const Phase& phase, const Staging& staging);
  void run_turn(const Phase& phase, const Staging& staging);
  void run_tested_step(unsigned member, const Test& test, const Staging& staging);

  /// The moves of one step, whose values count from where `of_thread` is.
  struct StepMoves {
    std::vector<Move> unchanging; // Loads that may be made at any time.
    std::vector<Move> loads;
    std::vector<Move> stores;
  };
  StepMoves moves_of(const ShortStep& step, Some points, const Staging& staging);
  void load_step(const ShortStep& step, Some points, const Staging& staging);
  void compute_step(const ShortStep& step, Some points, const Staging& staging,
                    llvm::ArrayRef<long> multiples);
  llvm::Value* local_for(unsigned member, unsigned access, unsigned point);

  DeviceFunction& f_;
  const Lockstep& lockstep_;
  const Variables& v_;
  std::vector<Numbers> offsets_; // Of each point.
  Numbers any_step_;             // The variables' multiples, wherever in a chunk the thread is.
  std::vector<unsigned> all_;
  std::vector<std::vector<llvm::Value*>> cells_; // By cell and point.
  std::vector<Partial> partials_;
  std::map<std::tuple<unsigned, unsigned, unsigned>, llvm::Value*> moved_;
};

} // namespace perch::compiler
