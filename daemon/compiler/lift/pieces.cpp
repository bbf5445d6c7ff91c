// If every read steps evenly through a range that can be bounded ahead, each range becomes a window. That is
// an array like any other: the guard checks it for overlap, and a GPU gets a copy. Otherwise the nest roams,
// and each read that may meet a store is probed.

#include "daemon/compiler/lift/pieces.h"

#include "daemon/compiler/lift/intervals.h"
#include "daemon/compiler/lift/lifter.h"
#include "daemon/compiler/lift/names.h"
#include "daemon/compiler/lift/writes.h"
#include "daemon/compiler/nest/helpers.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>

#include <list>

using namespace llvm;

namespace perch::compiler {
namespace {

constexpr unsigned assumed_trips = 64;      // Of a loop that nothing is known about.
constexpr unsigned assumed_inner_trips = 8; // Of one inside it.
constexpr unsigned deepest_counted = 4;
constexpr unsigned extent_bits = 41;
constexpr unsigned trips_bits = 25;
constexpr std::int64_t farthest = std::int64_t{1} << 46; // Sums of a few such offsets do not wrap.

/// For one iteration of the outermost loop, if there is one.
unsigned trip_cost(Function& model) {
  const DominatorTree dominators(model);
  const LoopInfo loops(dominators);
  double cost = 0;
  for (const Instruction& instruction : instructions(model))
    cost += cost_of(instruction) *
            std::pow(assumed_inner_trips,
                     std::clamp(loops.getLoopDepth(instruction.getParent()), 1U, deepest_counted) - 1);
  return static_cast<unsigned>(std::min(cost, 1e6));
}

class PieceLifter {
public:
  PieceLifter(Lifter& lifter, const Piece& piece, polly::ScopStmt& statement)
      : lifter_(lifter), piece_(piece), intervals_(lifter, statement), evolution_(*lifter.scop.getSE()),
        bind_(lifter.binder.builder()) {}

  /// Declines a read that would fail every call's check.
  void check_reads() const {
    for (const PieceRead& read : piece_.reads)
      if (Value* start = start_of(read); start && seems_written(lifter_.scop, *start))
        throw Decline("subscript",
                      "the loop writes " + array_name(*start) +
                          ", and also reads it at places that depend on data" + on_line(*read.load),
                      "write the results to another array");
  }

  const PieceRead* first_unbounded() {
    // One that does not even step evenly says most.
    auto read = find_if(piece_.reads, [](const PieceRead& each) { return !each.sweep; });
    if (read == piece_.reads.end())
      read = find_if(piece_.reads, [&](const PieceRead& each) { return !has_window(each); });
    return read == piece_.reads.end() ? nullptr : &*read;
  }

  std::string describe(const PieceRead& read) const {
    Value* start = start_of(read);
    return (start ? "reads " + array_name(*start) + " at subscripts that" : "follows pointers that") +
           (piece_.is_loop || depends_on_load(*argument(0)) ? " depend on data" : " are not affine") +
           on_line(*read.load);
  }

  LiftedPiece lift(bool roams) {
    lifted_.uneven = piece_.is_loop;
    lifted_.trips = guess_trips();
    lifted_.operations = trip_cost(*piece_.model) * (piece_.is_loop && !lifted_.trips ? assumed_trips : 1);
    intervals_.may_scan = !roams;
    return std::move(roams ? with_probes() : with_windows());
  }

private:
  Value* argument(unsigned index) const { return piece_.call->getArgOperand(index); }
  const SCEV* part_of(const PieceRead& read, unsigned index) const {
    return intervals_.evolution_of(argument(read.sweep->first + index));
  }
  const SCEV* offset_of(const SCEV* address) const { return evolution_.removePointerBase(address); }
  static unsigned size_of(const PieceRead& read) {
    return read.load->getDataLayout().getTypeStoreSize(read.load->getType());
  }

  static bool depends_on_load(Value& pointer) {
    SmallSetVector<Value*, 8> sources;
    sources.insert(&pointer);
    for (unsigned i = 0; i < sources.size(); ++i)
      if (isa<Instruction>(sources[i]) && !isa<PHINode>(sources[i]))
        sources.insert_range(cast<Instruction>(sources[i])->operand_values());
    return any_of(sources, [](Value* source) { return isa<LoadInst>(source) || is_piece(*source); });
  }

  /// The caller's pointer that all of the read's addresses are derived from, or null.
  Value* start_of(const PieceRead& read) const {
    SmallVector<const Value*> objects;
    getUnderlyingObjects(read.load->getPointerOperand(), objects);
    const auto* only = objects.size() == 1 ? dyn_cast<Argument>(objects.front()) : nullptr;
    return only ? argument(only->getArgNo()) : nullptr;
  }

  bool has_window(const PieceRead& read) {
    const unsigned size = size_of(read);
    if (!read.sweep || !read.sweep->firm || !isPowerOf2_32(size) || size > sizeof(std::uint64_t))
      return false;
    const SCEV* base = evolution_.getPointerBase(part_of(read, 0));
    auto is_aligned = [&](const SCEV* bytes) {
      return evolution_.getMinTrailingZeros(bytes) >= Log2_32(size);
    };
    if (base != evolution_.getPointerBase(part_of(read, 1)) || intervals_.basis_of(base) != Basis::fixed ||
        !is_aligned(offset_of(part_of(read, 0))))
      return false;
    // Rows that start where the data says, as in a sparse matrix, are no range worth bounding.
    if (intervals_.basis_of(part_of(read, 0)) > Basis::counters ||
        intervals_.basis_of(part_of(read, 1)) > Basis::scan)
      return false;
    return all_of(seq(read.sweep->loops), [&](unsigned loop) {
      const SCEV* step = part_of(read, 2 + 2 * loop);
      return is_aligned(step) && intervals_.basis_of(step) == Basis::fixed &&
             intervals_.basis_of(part_of(read, 3 + 2 * loop)) <= Basis::scan;
    });
  }

  /// A search is taken to end halfway.
  std::optional<unsigned> guess_trips() {
    for (const PieceRead& read : piece_.reads) {
      if (!read.sweep || !read.sweep->firm || read.sweep->loops != 1 || !has_one_loop() ||
          intervals_.basis_of(part_of(read, 3)) > Basis::counters)
        continue;
      Value* most = bind_.CreateTrunc(intervals_.of(part_of(read, 3)).greatest, bind_.getInt64Ty());
      Value* half = bind_.CreateBinaryIntrinsic(Intrinsic::umin, bind_.CreateLShr(most, 1),
                                                bind_.getInt64(maxIntN(trips_bits) - 1));
      return lifter_.add_parameter(bind_.CreateAdd(half, bind_.getInt64(1)), trips_bits,
                                   "an inner loop's length");
    }
    return std::nullopt;
  }

  bool has_one_loop() const {
    return LoopInfo(DominatorTree(*piece_.model)).getLoopsInPreorder().size() == 1;
  }

  Value* is_near(Interval bytes) {
    return intervals_.is_within(bytes, intervals_.wide(-farthest), intervals_.wide(farthest));
  }

  /// From the least of one address to the greatest of another with the same base, if `valid` stays true.
  Bytes bytes_between(const SCEV* least, const SCEV* greatest, unsigned size, Value*& valid) {
    const Interval from = intervals_.of(offset_of(least));
    const Interval to = intervals_.of(offset_of(greatest));
    valid = bind_.CreateAnd({valid, is_near(from), is_near(to)});
    Type* word = bind_.getInt64Ty();
    Value* first = bind_.CreateTrunc(from.least, word);
    first = bind_.CreateAnd(first, bind_.getInt64(-std::uint64_t{1} << countr_zero(size)));
    Value* last = bind_.CreateBinaryIntrinsic(Intrinsic::smax, bind_.CreateTrunc(to.greatest, word), first);
    Value* base = bind_.CreatePtrToInt(intervals_.fixed(evolution_.getPointerBase(least)), word);
    return {bind_.CreateAdd(base, first),
            bind_.CreateAdd(bind_.CreateSub(last, first), bind_.getInt64(size))};
  }

  /// One that cannot be bounded gets an extent that fails the guard.
  void add_window(const PieceRead& read) {
    Value* valid = bind_.getTrue();
    for (unsigned loop = 0; loop < read.sweep->loops; ++loop) {
      const Interval steps = intervals_.of(part_of(read, 3 + 2 * loop));
      valid =
          bind_.CreateAnd({valid, intervals_.is_within(steps, intervals_.wide(0), intervals_.wide(farthest)),
                           is_near(intervals_.times(steps, intervals_.of(part_of(read, 2 + 2 * loop))))});
    }
    const unsigned size = size_of(read);
    const Bytes bytes = bytes_between(part_of(read, 0), part_of(read, 1), size, valid);
    Value* extent =
        bind_.CreateSelect(valid, bind_.CreateLShr(bytes.count, Log2_32(size)), bind_.getInt64(farthest));
    extent = bind_.CreateSelect(intervals_.runs(), extent, bind_.getInt64(0));
    Value& named = *argument(read.sweep->first);
    Array window{.element_size = size, .address = lifter_.binder.input(bytes.first), .live_out = false};
    window.extent = lifter_.add_parameter(extent, extent_bits, "what is read of " + array_name(named));
    lifted_.windows.push_back(lifter_.add_array(window, getUnderlyingObject(&named)));
    lifted_.inputs.push_back(bytes.first);
  }

  void copy_model(ValueToValueMapTy& copies) {
    SmallVector<Type*> more(lifted_.inputs.size(), bind_.getInt64Ty());
    more.append(lifted_.windows.size(), bind_.getPtrTy());
    lifted_.helper = copy_into(*lifter_.nest.code, *piece_.model, "helper", more, copies);
    lifted_.helper->setLinkage(GlobalValue::InternalLinkage);
    lifted_.helper->addFnAttr(Attribute::AlwaysInline);
    for (Instruction& instruction : instructions(*lifted_.helper)) {
      instruction.setDebugLoc({});
      instruction.dropUnknownNonDebugMetadata();
    }
  }

  Value* added_parameter(unsigned index) const {
    return lifted_.helper->getArg(piece_.model->arg_size() + index);
  }

  LiftedPiece& with_windows() {
    std::vector<std::tuple<const SCEV*, const SCEV*, unsigned>> ranges;
    std::vector<unsigned> windows;
    for (const PieceRead& read : piece_.reads) {
      const auto range = std::tuple(part_of(read, 0), part_of(read, 1), size_of(read));
      windows.push_back(find(ranges, range) - ranges.begin());
      if (windows.back() < ranges.size())
        continue;
      ranges.push_back(range);
      add_window(read);
    }
    ValueToValueMapTy copies;
    copy_model(copies);
    for (auto [read, window] : zip_equal(piece_.reads, windows)) {
      auto* load = cast<LoadInst>(copies[read.load]);
      IRBuilder<> builder(load);
      Value* offset = builder.CreateSub(
          builder.CreatePtrToInt(load->getPointerOperand(), builder.getInt64Ty()), added_parameter(window));
      load->setOperand(0, builder.CreatePtrAdd(added_parameter(ranges.size() + window), offset));
      load->setAlignment(Align(size_of(read)));
    }
    return lifted_;
  }

  /// A table with a narrow index, or a[i % n], is mostly far from all stores, and then needs no closer look.
  void bound_single_read() {
    const SCEV* address = intervals_.evolution_of(argument(0));
    if (intervals_.basis_of(evolution_.getPointerBase(address)) != Basis::fixed)
      return;
    Value* valid = bind_.getTrue();
    const Bytes bytes = bytes_between(address, address, size_of(piece_.reads.front()), valid);
    const Bytes all = all_memory(bind_);
    lifted_.inputs = {bind_.CreateSelect(valid, bytes.first, all.first),
                      bind_.CreateSelect(valid, bytes.count, all.count)};
  }

  bool needs_probe(const PieceRead& read) const {
    Value* start = start_of(read);
    return !start || !is_surely_unwritten(lifter_.scop, *start);
  }

  LiftedPiece& with_probes() {
    if (!piece_.is_loop && needs_probe(piece_.reads.front()))
      bound_single_read();
    ValueToValueMapTy copies;
    copy_model(copies);
    for (const PieceRead& read : piece_.reads) {
      if (!needs_probe(read))
        continue;
      auto* load = cast<LoadInst>(copies[read.load]);
      const bool ahead = read.sweep && read.sweep->whole;
      IRBuilder<> builder(ahead ? lifted_.helper->front().getTerminator() : load);
      auto word = [&](Value* pointer) { return builder.CreatePtrToInt(pointer, builder.getInt64Ty()); };
      Bytes bytes{word(ahead ? lifted_.helper->getArg(read.sweep->first) : load->getPointerOperand()),
                  builder.getInt64(size_of(read))};
      if (ahead)
        bytes.count = builder.CreateAdd(
            builder.CreateSub(word(lifted_.helper->getArg(read.sweep->first + 1)), bytes.first), bytes.count);
      add_probe(builder, bytes,
                lifted_.inputs.empty() ? all_memory(builder) : Bytes{added_parameter(0), added_parameter(1)});
    }
    return lifted_;
  }

  Lifter& lifter_;
  const Piece& piece_;
  Intervals intervals_;
  ScalarEvolution& evolution_;
  IRBuilder<>& bind_;
  LiftedPiece lifted_;
};

} // namespace

unsigned cost_of(const Instruction& instruction) {
  if (isa<CallInst>(instruction))
    return isa<MinMaxIntrinsic>(instruction) ||
                   cast<CallInst>(instruction).getIntrinsicID() == Intrinsic::fmuladd
               ? 2
               : 30;
  if (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv)
    return 8;
  return isa<CastInst, PHINode>(instruction) ? 0 : 1;
}

void lift_pieces(Lifter& lifter, ArrayRef<const Piece*> pieces) {
  std::list<std::pair<const Piece*, PieceLifter>> lifters;
  for (const Piece* piece : pieces) {
    append_range(lifter.site.inner_loops, piece->loops);
    polly::ScopStmt* statement = lifter.scop.getStmtFor(piece->call);
    if (!statement) // Nothing needs its value, or it never runs.
      continue;
    PieceLifter& own = lifters.emplace_back(piece, PieceLifter(lifter, *piece, *statement)).second;
    own.check_reads();
    if (const PieceRead* read = own.first_unbounded(); read && !std::exchange(lifter.nest.roams, true))
      lifter.site.roaming = own.describe(*read);
  }
  for (auto& [piece, own] : lifters)
    lifter.pieces[piece->call] = own.lift(lifter.nest.roams);
}

} // namespace perch::compiler
