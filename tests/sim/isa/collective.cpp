// Barriers, and the instructions through which the lanes of a warp exchange values.
#include "tests/sim/isa/decode.h"
#include "tests/sim/isa/lanewise.h"

namespace perch::sim {
namespace {

/// The lanes that take part together with `lane`.
Mask members_of(const Warp& warp, Op op, unsigned lane) {
  const Mask members = warp[op.members][lane];
  if ((members >> lane & 1) == 0)
    violate_at(warp, op, lane, Status::launch_failed,
               "the thread is not in its own member mask, " + hex(members));
  return members & warp.running;
}

/// Makes the last operand the member mask.
void take_members(Statement& s) {
  s.require(s.take("sync"));
  s.out.flow = Flow::collective;
  s.out.members = s.source(s.single(s.arguments.size() - 1), b32);
  s.arguments.pop_back();
}

enum Shuffle : uint8_t { up, down, butterfly, indexed };

void shuffle(Warp& warp, Op op, Mask lanes) {
  const Lanes values = warp[op.sources[0]];
  for_each_lane(lanes, [&](unsigned own) {
    const int lane = static_cast<int>(own);
    const int b = static_cast<int>(warp[op.sources[1]][lane] & 31);
    const int c = static_cast<int>(warp[op.sources[2]][lane] & 0x1f1f);
    const int segment = c >> 8;
    const int bound = (lane & segment) | (c & 31 & ~segment);
    const int wanted[] = {lane - b, lane + b, lane ^ b, (lane & segment) | (b & ~segment)};
    const bool in_range = op.mode == up ? wanted[up] >= bound : wanted[op.mode] <= bound;
    const int from = in_range ? wanted[op.mode] : lane;
    // The value of an absent lane is undefined, but programs may fetch it and then ignore it.
    const bool is_present = (members_of(warp, op, own) >> from & 1) != 0;
    warp.registers[op.results[0]][lane] = is_present ? values[from] : Word{0x01010101} * poison;
    warp.registers[op.results[1]][lane] = in_range;
  });
}

Handler decode_shuffle(Statement& s) {
  take_members(s);
  s.require(s.take("b32"));
  s.out.mode = s.take_one({"up", "down", "bfly", "idx"});
  s.expect_arguments(4);
  s.bind_result_pair();
  for (size_t i = 0; i < 3; ++i)
    s.out.sources[i] = s.source(s.single(i + 1), b32);
  return shuffle;
}

void vote(Warp& warp, Op op, Mask lanes) {
  const Mask ayes = lanes_where(warp, op.sources[0]);
  for_each_lane(lanes, [&](unsigned lane) {
    const Mask members = members_of(warp, op, lane);
    const Mask ballot = ayes & members;
    const Word answers[] = {ballot, ballot == members, ballot != 0, ballot == 0 || ballot == members};
    warp.registers[op.results[0]][lane] = answers[op.mode];
  });
}

Handler decode_vote(Statement& s) {
  take_members(s);
  s.out.mode = s.take_one({"ballot", "all", "any", "uni"});
  s.require(s.take(s.out.mode == 0 ? "b32" : "pred"));
  s.bind({pred});
  return vote;
}

void match(Warp& warp, Op op, Mask lanes) {
  const Lanes values = warp[op.sources[0]];
  for_each_lane(lanes, [&](unsigned lane) {
    const Mask members = members_of(warp, op, lane);
    Mask alike = 0;
    for_each_lane(members, [&](unsigned other) {
      alike |= Mask{extend(values[other] ^ values[lane], op.type) == 0} << other;
    });
    warp.registers[op.results[0]][lane] = op.mode == 0 || alike == members ? alike : 0;
    warp.registers[op.results[1]][lane] = alike == members;
  });
}

Handler decode_match(Statement& s) {
  take_members(s);
  s.out.mode = s.take_one({"any", "all"});
  s.out.type = s.take_type();
  s.expect_arguments(2);
  s.bind_result_pair();
  s.out.sources[0] = s.source(s.single(1), s.out.type);
  return match;
}

void reduce_warp(Warp& warp, Op op, Mask lanes) {
  const Lanes values = warp[op.sources[0]];
  for_each_lane(lanes, [&](unsigned lane) {
    Word a = values[lane];
    for_each_lane(members_of(warp, op, lane) & ~(Mask{1} << lane), [&](unsigned other) {
      const Word b = values[other];
      const bool is_less = less(a, b, op.type);
      const Word answers[] = {a + b, is_less ? a : b, is_less ? b : a, a & b, a | b, a ^ b};
      a = answers[op.mode];
    });
    warp.registers[op.results[0]][lane] = a;
  });
}

Handler decode_warp_reduction(Statement& s) {
  take_members(s);
  s.out.mode = s.take_one({"add", "min", "max", "and", "or", "xor"});
  s.out.type = s.take_type();
  s.require(s.out.type.size == 4 && !s.out.type.is_real());
  s.bind({s.out.type});
  return reduce_warp;
}

void synchronise_warp(Warp& warp, Op op, Mask lanes) {
  const uint64_t now = ++warp.block.memory.clock;
  for_each_lane(lanes, [&](unsigned lane) {
    for_each_lane(members_of(warp, op, lane), [&](unsigned other) { warp.meetings[lane][other] = now; });
  });
}

/// Runs once the whole block has arrived.
void reduce_block(Warp& warp, Op op, Mask /*lanes*/) {
  const uint32_t ayes = warp.block.true_votes;
  const Word answers[] = {ayes, ayes == warp.block.threads, ayes != 0};
  warp.registers[op.results[0]].fill(answers[op.mode]);
}

/// Only barriers of the whole block are known: a thread count is one operand too many.
Handler decode_barrier(Statement& s) {
  if (s.take("warp")) {
    take_members(s);
    s.expect_arguments(0);
    return synchronise_warp;
  }
  s.out.flow = Flow::barrier;
  s.take("cta");
  s.take("aligned");
  if (s.take_one({"sync", "red"}) == 0) {
    s.expect_arguments(1);
    s.source(s.single(0), b32);
    return nullptr;
  }
  s.out.mode = s.take_one({"popc", "and", "or"});
  s.require(s.take(s.out.mode == 0 ? "u32" : "pred"));
  s.bind({b32, pred});
  s.out.sources[0] = s.out.sources[1];
  return reduce_block;
}

Handler decode_active_mask(Statement& s) {
  s.require(s.take("b32"));
  s.bind({});
  return [](Warp& warp, Op op, Mask lanes) {
    for_each_lane(lanes, [&](unsigned lane) { warp.registers[op.results[0]][lane] = lanes; });
  };
}

} // namespace

bool decode_collective(Statement& s) {
  if (s.opcode == "bar" || s.opcode == "barrier")
    s.out.run = decode_barrier(s);
  else if (s.opcode == "shfl")
    s.out.run = decode_shuffle(s);
  else if (s.opcode == "vote")
    s.out.run = decode_vote(s);
  else if (s.opcode == "match")
    s.out.run = decode_match(s);
  else if (s.opcode == "redux")
    s.out.run = decode_warp_reduction(s);
  else if (s.opcode == "activemask")
    s.out.run = decode_active_mask(s);
  else
    return false;
  return true;
}

} // namespace perch::sim
