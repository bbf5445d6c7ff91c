// The nodes that run on one thread. LLVM makes vectors of the innermost loops, which it is told are parallel.

#include "daemon/compiler/cpu/emit.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Support/SaveAndRestore.h>

using namespace llvm;

namespace perch::compiler::cpu {
namespace {

isl::ast_node code_for(const Frame& frame, const Node& leaf) {
  isl::union_set instances = isl::union_set::empty(frame.model.nest.isl.get());
  for (const Part& part : leaf.parts)
    instances = instances.unite(part.instances);
  isl::space space = instances.space().align_params(frame.known.context.space());
  return checked(build_in(frame.known.context, space)
                     .node_from(frame.model.source_order.align_params(space).intersect_domain(instances)));
}

void emit_code(Frame& frame, const isl::ast_node& code) {
  walk(code, frame.expressions, [&](unsigned unit, ArrayRef<Integer> axes) {
    frame.call(frame.model.units[unit],
               map_to_vector(axes, [&](Integer axis) { return frame.expressions.word(axis); }));
  });
}

/// A loop, which is marked as parallel if `vector`.
void emit_counted(Frame& frame, const Dimension& dimension, Range range, bool vector,
                  function_ref<void()> body) {
  SaveAndRestore known(frame.known);
  SaveAndRestore group(frame.parallel_group,
                       vector ? MDNode::getDistinct(frame.builder.getContext(), {}) : frame.parallel_group);
  frame.assume(dimension.counter, dimension.values);
  Value* counter = nullptr;
  frame.loop(range, dimension.size, [&](Value* value) {
    frame.known.counters[dimension.counter] = counter = value;
    body();
  });
  if (vector)
    mark_loop(counter, "llvm.loop.parallel_accesses", frame.parallel_group);
  else
    mark_loop(counter, "llvm.loop.unroll.runtime.disable");
}

/// The values of the second row that the strip has for every value of the first.
Range full_range(Frame& frame, const Node& jam) {
  const Dimension& outer = jam.dimensions[0];
  isl::set line = bind_leading(jam.full, 1, "b");
  auto at = [&](long offset) {
    frame.bind("b0", frame.add(frame.known.counters[outer.counter], offset));
    return frame.range(line);
  };
  Range top = at(0);
  Range bottom = at(outer.size - 1);
  return {frame.max(top.first, bottom.first), frame.min(top.last, bottom.last)};
}

void emit_unrolled(Frame& frame, const Node& jam, Range full) {
  const Dimension& outer = jam.dimensions[0];
  const Dimension& inner = jam.dimensions[1];
  const Node& body = jam.children[0];
  emit_counted(frame, inner, full, jam.vector, [&] {
    isl::ctx context = jam.full.ctx();
    isl::id_list names =
        isl::id_list(numbered(context, "h", outer.counter + 1)).add(numbered(context, "h", inner.counter));
    frame.known.context =
        checked(frame.known.context.intersect(jam.full.bind(isl::multi_id(jam.full.space(), names))));
    isl::ast_node code = code_for(frame, body);
    for (long copy = 0; copy < outer.size; ++copy) {
      frame.known.counters[outer.counter + 1] = frame.add(frame.known.counters[outer.counter], copy);
      for (const Local& local : body.locals)
        bind_local(frame, local);
      emit_code(frame, code);
    }
  });
}

// The ragged parts before and after the full range share one copy of their code.
void emit_jam(Frame& frame, const Node& jam) {
  IRBuilder<>& builder = frame.builder;
  const Dimension& inner = jam.dimensions[1];
  emit_counted(frame, jam.dimensions[0], frame.range(jam.dimensions[0].values), false, [&] {
    Range all = frame.range(inner.values);
    Range full = full_range(frame, jam);
    Value* some = builder.CreateICmpSLE(full.first, full.last);
    full = {builder.CreateSelect(some, full.first, frame.add(all.last, 1)),
            builder.CreateSelect(some, full.last, all.last)};
    Value* counter = nullptr;
    frame.loop({frame.word(0), frame.word(1)}, 1, [&](Value* phase) {
      Value* before = builder.CreateIsNull(counter = phase);
      Value* first = builder.CreateSelect(before, all.first, frame.add(full.last, 1));
      Value* last = builder.CreateSelect(before, frame.add(full.first, -1), all.last);
      frame.known.counters[inner.counter + 1] = first;
      frame.known.counters[inner.counter + 2] = last;
      emit_if(builder, builder.CreateICmpSLE(first, last), [&] { emit_node(frame, jam.children[1]); });
      emit_if(builder, before, [&] { emit_unrolled(frame, jam, full); });
    });
    mark_loop(counter, "llvm.loop.unroll.disable");
  });
}

} // namespace

void mark_loop(Value* counter, StringRef property, Metadata* value) {
  LLVMContext& context = counter->getContext();
  SmallVector<Metadata*> fields{MDString::get(context, property)};
  if (value)
    fields.push_back(value);
  MDNode* loop = MDNode::getDistinct(context, {nullptr, MDNode::get(context, fields)});
  loop->replaceOperandWith(0, loop);
  cast<PHINode>(counter)->getIncomingBlock(1)->getTerminator()->setMetadata(LLVMContext::MD_loop, loop);
}

void emit_node(Frame& frame, const Node& node) {
  if (frame.output.trying &&
      none_of(node.parts, [&](const Part& part) { return frame.model.units[part.unit].trial; }))
    return;
  SaveAndRestore known(frame.known);
  for (const Local& local : node.locals)
    bind_local(frame, local);
  switch (node.kind) {
  case Node::Kind::leaf:
    if (!node.parts.empty())
      emit_code(frame, code_for(frame, node));
    return;
  case Node::Kind::sequence:
    for (const Node& child : node.children)
      emit_node(frame, child);
    return;
  case Node::Kind::loop:
    return emit_counted(frame, node.dimensions[0], frame.range(node.dimensions[0].values), node.vector,
                        [&] { emit_node(frame, node.children[0]); });
  case Node::Kind::threads:
    return emit_threads(frame, node);
  case Node::Kind::wavefront:
    return emit_wavefront(frame, node);
  case Node::Kind::jam:
    return emit_jam(frame, node);
  case Node::Kind::product:
    return emit_product(frame, node);
  }
}

} // namespace perch::compiler::cpu
