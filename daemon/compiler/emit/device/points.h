#pragma once

#include "daemon/compiler/emit/device/moves.h"
#include "daemon/compiler/emit/device/partials.h"

namespace perch::compiler {

/// One thread's points, and their registers. It holds no barrier, so threads may differ in what they run of
/// it.
class Points {
public:
  explicit Points(DeviceFunction& function);

  std::size_t size() const { return all_.size(); }
  llvm::ArrayRef<Partial> partials() const { return partials_; }

  /// Sets up the cells that this part is the first to use, and stores those that it is the last to.
  void open_cells(unsigned part);
  void close_cells(unsigned part);

  /// { [h, t, ...] } gives { [t, ...] }, for the launch and for the box around the thread's points.
  isl::set in_span(isl::set set) const;

  // These start at the step that `of_thread` names. A turn is all the steps of an unrolled iteration.
  void run_turn(const Phase& phase, const Staging& staging);
  void run_step(unsigned member, const Staging& staging);
  void run_tested_step(unsigned member, const Test& test, const Staging& staging);

private:
  using Some = llvm::ArrayRef<unsigned>; // Of the points.

  void each_point_in(const Test& test, Some points, llvm::function_ref<void(Some)> emit);
  void move_cells(unsigned part, bool stores);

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

/// The stage that serves the member's access, or null.
const Stage* stage_of(const Staging& staging, unsigned member, unsigned access);

} // namespace perch::compiler
