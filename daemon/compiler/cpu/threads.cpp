// The nodes that deal work to threads. What is below such a node becomes a function, which gets all that is
// known at that point through a struct on the caller's stack.

#include "daemon/compiler/cpu/emit.h"
#include "daemon/compiler/cpu/trial.h"
#include "daemon/compiler/emit/runtime.h"
#include "daemon/compiler/nest/update.h"

#include <llvm/Support/SaveAndRestore.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

constexpr long uneven_pieces = 6;           // For each thread, of a triangular product.
constexpr double product_operations = 0.25; // What an instance costs in a register tile.

struct Fork {
  Value* count = nullptr;
  Value* worthwhile = nullptr;
  Dealing dealing = Dealing::automatic;
  long chunk = 0;
};

Value* team_size(Frame& frame) {
  return frame.builder.CreateLoad(frame.builder.getInt64Ty(),
                                  field_at(frame.builder, frame.known.team, offsetof(abi::Team, threads)));
}

void emit_fork(Frame& frame, const Fork& fork, function_ref<void(Frame&, Range)> body) {
  IRBuilder<>& builder = frame.builder;
  Type* word = builder.getInt64Ty();
  Frame own(frame.output, "perch.cpu.body", builder.getVoidTy(), {builder.getPtrTy(), word, word, word});
  own.known = frame.known;
  own.worker = own.function->getArg(3);
  SmallVector<Value**> shared = own.known.values();
  Value* context = new_local(builder, word, shared.size());
  for (auto [index, value] : enumerate(shared)) {
    builder.CreateStore(*value, word_at(builder, context, index));
    *value =
        own.builder.CreateLoad((*value)->getType(), word_at(own.builder, own.function->getArg(0), index));
  }
  own.load_inputs();
  body(own, {own.function->getArg(1), own.add(own.function->getArg(2), -1)});
  own.builder.CreateRetVoid();
  Function* function = own.finish();

  auto deal = [&] {
    Value* arguments[] = {
        frame.known.team,      function, context, fork.count, frame.word(static_cast<long>(fork.dealing)),
        frame.word(fork.chunk)};
    auto* type = FunctionType::get(builder.getVoidTy(),
                                   map_to_vector(arguments, [](Value* a) { return a->getType(); }), false);
    builder
        .CreateCall(type, load_pointer(builder, frame.known.team, offsetof(abi::Team, for_each)), arguments)
        ->setDoesNotThrow();
  };
  emit_if(builder, builder.CreateICmpSGT(fork.count, frame.word(0)), [&] {
    emit_if(builder, builder.CreateAnd(fork.worthwhile, builder.CreateICmpSGT(fork.count, frame.word(1))),
            deal, [&] { builder.CreateCall(function, {context, frame.word(0), fork.count, frame.word(0)}); });
  });
  if (frame.output.trying)
    stop_if_failed(frame);
}

Value* real(Frame& frame, Value* integer) {
  return frame.builder.CreateSIToFP(integer, frame.builder.getDoubleTy());
}

Value* is_worthwhile(Frame& frame, const Node& node) {
  if (frame.model.options.force || has_uneven_statement(frame.model, node.parts))
    return frame.builder.getTrue();
  const Part& main = *std::ranges::find(node.parts, node.anchor, &Part::unit);
  double each = 0;
  for (const Part& part : node.parts)
    if (part.free.size() == main.free.size())
      each += std::max(frame.model.units[part.unit].operations, 1U);
  for (double trips : drop_begin(main.trips, frame.model.units[main.unit].axes))
    each *= trips;
  Value* operations = ConstantFP::get(frame.builder.getDoubleTy(), node.square ? product_operations : each);
  for (unsigned axis : main.free)
    operations =
        frame.builder.CreateFMul(operations, real(frame, frame.length(frame.range(main.instances, axis))));
  return frame.builder.CreateFCmpOGE(operations,
                                     ConstantFP::get(operations->getType(), fewest_shared_operations));
}

Value* divide_up(Frame& frame, Value* a, Value* b) {
  return frame.builder.CreateUDiv(frame.add(frame.builder.CreateAdd(a, b), -1), b);
}

/// How many of `pieces` go along the first side: the greatest divisor that keeps them about square.
Value* first_cuts(Frame& frame, Value* pieces, Value* first, Value* second) {
  IRBuilder<>& builder = frame.builder;
  Value* best = new_local(builder, builder.getInt64Ty());
  builder.CreateStore(frame.word(1), best);
  frame.loop({frame.word(2), pieces}, 1, [&](Value* cuts) {
    Value* wide = builder.CreateFCmpOLE(
        builder.CreateFMul(real(frame, builder.CreateMul(cuts, cuts)), real(frame, second)),
        builder.CreateFMul(real(frame, builder.CreateShl(pieces, 2)), real(frame, first)));
    Value* divides = builder.CreateIsNull(builder.CreateURem(pieces, cuts));
    emit_if(builder, builder.CreateAnd(wide, divides), [&] { builder.CreateStore(cuts, best); });
  });
  return builder.CreateLoad(builder.getInt64Ty(), best);
}

/// The length of a piece along each dimension.
SmallVector<Value*> piece_lengths(Frame& frame, const Node& node, ArrayRef<Value*> lengths, bool square) {
  IRBuilder<>& builder = frame.builder;
  Value* threads = team_size(frame);
  SmallVector<Value*> sizes(lengths);
  if (!square) {
    long grain = frame.model.nest.choices.cpu.chunk ? 1 : node.dimensions[0].size;
    Value* ample = builder.CreateICmpSGE(lengths[0], builder.CreateMul(threads, frame.word(2 * grain)));
    sizes[0] = builder.CreateSelect(ample, frame.word(grain), frame.word(1));
    return sizes;
  }
  Value* pieces = threads;
  if (node.uneven)
    pieces = builder.CreateSelect(builder.CreateICmpSGT(threads, frame.word(1)),
                                  builder.CreateMul(threads, frame.word(uneven_pieces)), threads);
  Value* cuts = lengths.size() == 2 ? first_cuts(frame, pieces, lengths[0], lengths[1]) : pieces;
  for (auto [size, dimension] : zip_equal(sizes, node.dimensions)) {
    Value* grain = frame.word(dimension.size);
    size = builder.CreateMul(divide_up(frame, divide_up(frame, size, cuts), grain), grain);
    cuts = builder.CreateUDiv(pieces, cuts);
  }
  return sizes;
}

/// Runs the child for some pieces of the first dimension and one of the second. Known::extras holds the first
/// value, the last value and the length of a piece, for each.
void emit_pieces(Frame& frame, const Node& node, ArrayRef<Range> pieces) {
  IRBuilder<>& builder = frame.builder;
  SaveAndRestore known(frame.known);
  for (auto [d, dimension] : enumerate(node.dimensions)) {
    ArrayRef<Value*> own = ArrayRef(frame.known.extras).slice(3 * d, 3);
    auto start = [&](Value* piece) {
      return builder.CreateNSWAdd(own[0], builder.CreateNSWMul(piece, own[2]));
    };
    frame.known.counters[dimension.counter] = start(pieces[d].first);
    frame.known.counters[dimension.counter + 1] =
        frame.min(frame.add(start(frame.add(pieces[d].last, 1)), -1), own[1]);
    frame.assume(dimension.counter, dimension.values);
    frame.assume(dimension.counter + 1, dimension.values);
  }
  emit_node(frame, node.children[0]);
}

const Access& target_of(const Frame& frame, const Reduction& reduction) {
  return frame.model.units[reduction.unit].accesses[reduction.update.write];
}

void accumulate(Frame& frame, const Reduction& reduction, Value* total, Value* part) {
  auto load = [&](Value* address) {
    return frame.builder.CreateAlignedLoad(target_of(frame, reduction).type, address, Align(1));
  };
  Value* before = load(total);
  frame.builder.CreateAlignedStore(combine(frame.builder, reduction.update.op, before, load(part)), total,
                                   Align(1));
}

void clear(Frame& frame, const Reduction& reduction, Value* cell) {
  frame.builder.CreateStore(identity(reduction.update.op, target_of(frame, reduction).type), cell);
}

void for_each_partial(Frame& frame, const Reduction& reduction, function_ref<void(Value*)> body) {
  frame.loop({frame.word(0), frame.add(team_size(frame), -1)}, 1, [&](Value* worker) {
    SaveAndRestore own(frame.worker, worker);
    body(frame.buffer(reduction.buffer));
  });
}

void collect(Frame& frame, const Node& node, const Reduction& reduction) {
  unsigned array = target_of(frame, reduction).array;
  isl::set element = elements_in(frame.model, node.parts, array);
  emit_if(frame.builder, frame.contains(element.params()), [&] {
    SmallVector<Value*> subscripts;
    for (const Span& span : frame.expressions.box(element, frame.known.context))
      subscripts.push_back(span.first);
    for_each_partial(frame, reduction, [&](Value* part) {
      accumulate(frame, reduction, frame.element(array, subscripts), part);
    });
  });
}

} // namespace

void emit_threads(Frame& frame, const Node& node) {
  IRBuilder<>& builder = frame.builder;
  const CpuChoices& choices = frame.model.nest.choices.cpu;
  bool square = node.square && !choices.chunk && choices.dealing == Dealing::automatic;
  std::vector<Reduction> reductions = node.reductions;
  erase_if(reductions, [&](const Reduction& reduction) {
    return frame.output.trying && !frame.model.tried.contains(target_of(frame, reduction).array);
  });
  SmallVector<Range> ranges;
  SmallVector<Value*> lengths;
  for (const Dimension& dimension : node.dimensions) {
    ranges.push_back(frame.range(dimension.values));
    lengths.push_back(frame.max(frame.length(ranges.back()), frame.word(1)));
  }
  Fork fork{frame.word(1), is_worthwhile(frame, node),
            choices.dealing == Dealing::automatic ? node.dealing : choices.dealing,
            square ? 1 : choices.chunk};
  frame.known.extras.clear();
  Value* across = nullptr;
  for (auto [range, size] : zip_equal(ranges, piece_lengths(frame, node, lengths, square))) {
    frame.known.extras.insert(frame.known.extras.end(), {range.first, range.last, size});
    across = divide_up(frame, frame.length(range), size);
    fork.count = builder.CreateMul(fork.count, across);
  }
  frame.known.extras.push_back(ranges.size() == 2 ? across : frame.word(1));

  for (const Reduction& reduction : reductions)
    for_each_partial(frame, reduction, [&](Value* part) { clear(frame, reduction, part); });
  emit_fork(frame, fork, [&](Frame& own, Range dealt) {
    for (const Reduction& reduction : reductions) {
      Place& place = own.known.places.at(target_of(own, reduction).array);
      place.base = new_local(own.builder, target_of(own, reduction).type);
      std::ranges::fill(place.strides, nullptr);
      clear(own, reduction, place.base);
    }
    if (square)
      own.loop(dealt, 1, [&](Value* piece) {
        Value* first = own.builder.CreateUDiv(piece, own.known.extras.back());
        Value* second = own.builder.CreateURem(piece, own.known.extras.back());
        emit_pieces(own, node, {{first, first}, {second, second}});
      });
    else
      emit_pieces(own, node, {dealt, {own.word(0), own.word(0)}});
    for (const Reduction& reduction : reductions)
      accumulate(own, reduction, own.buffer(reduction.buffer),
                 own.known.places.at(target_of(own, reduction).array).base);
  });
  for (const Reduction& reduction : reductions)
    collect(frame, node, reduction);
}

void emit_wavefront(Frame& frame, const Node& node) {
  const CpuChoices& choices = frame.model.nest.choices.cpu;
  frame.loop(frame.range(node.full), 1, [&](Value* diagonal) {
    frame.bind("b0", diagonal);
    Range tiles = frame.range(bind_leading(node.full, 1, "b"));
    frame.known.extras = {diagonal, tiles.first};
    Fork fork{frame.length(tiles), frame.builder.getTrue(),
              choices.dealing == Dealing::automatic ? node.dealing : choices.dealing, choices.chunk};
    emit_fork(frame, fork, [&](Frame& own, Range dealt) {
      own.loop(dealt, 1, [&](Value* index) {
        Value* first = own.builder.CreateNSWAdd(own.known.extras[1], index);
        own.known.counters[node.dimensions[0].counter] = first;
        own.known.counters[node.dimensions[1].counter] = own.builder.CreateNSWSub(own.known.extras[0], first);
        emit_node(own, node.children[0]);
      });
    });
  });
}

} // namespace perch::compiler::cpu
