#include "tests/sim/machine/access.h"

#include <algorithm>
#include <cstring>

namespace perch::sim {
namespace {

constexpr unsigned sector_bytes = 32;
constexpr unsigned bank_count = 32;
constexpr unsigned bank_bytes = 4;

/// The distinct values among one for each lane.
struct Distinct {
  std::array<uint64_t, warp_size> values;
  unsigned count = 0;
  uint64_t highest = 0;

  void add(uint64_t value) {
    // Lanes mostly ascend, which needs no search.
    if (count != 0 && value <= highest &&
        (value == highest ||
         std::find(values.begin(), values.begin() + count, value) != values.begin() + count))
      return;
    values[count++] = value;
    highest = std::max(highest, value);
  }
};

/// A bank serves one word in a pass. Wide accesses are aligned, so their first words stand for the rest.
unsigned passes_for(const Distinct& words) {
  std::array<unsigned, bank_count> in_bank{};
  for (unsigned i = 0; i < words.count; ++i)
    ++in_bank[words.values[i] % bank_count];
  return std::ranges::max(in_bank);
}

Space space_of(uint64_t generic_address) {
  for (const Space space : {Space::shared, Space::local, Space::parameter})
    if (generic_address >> window_shift == static_cast<uint64_t>(space))
      return space;
  return Space::generic;
}

std::string_view noun(Use use) {
  static constexpr std::string_view nouns[] = {"read", "write", "atomic read", "atomic write",
                                               "non-coherent read"};
  return nouns[static_cast<size_t>(use)];
}

/// One warp's execution of one memory instruction.
class WarpAccess {
public:
  WarpAccess(Warp& warp, const Instruction& instruction, Use use, bool needs_value)
      : warp(warp), block(warp.block), instruction(instruction), use(use), needs_value(needs_value),
        writes(use == Use::write || use == Use::atomic_write),
        width(instruction.type.size * instruction.count) {}

  uint8_t* locate(unsigned next_lane) {
    lane = next_lane;
    uint64_t address = warp[instruction.base][lane] + instruction.offset;
    if (instruction.has_short_address)
      address = static_cast<uint32_t>(address);
    Space space = instruction.space;
    if (space == Space::generic) {
      space = space_of(address);
      address -= window(space);
    }
    if ((address & (width - 1)) != 0)
      fail(Status::misaligned_address, "misaligned", hex(address));

    switch (space) {
    case Space::shared:
      return locate_shared(address);
    case Space::local:
      return locate_local(address);
    case Space::parameter:
      return locate_parameter(address);
    default:
      return locate_global(address, space);
    }
  }

  void count_traffic() const {
    Totals& totals = block.totals;
    totals.global_load_sectors += needs_value ? sectors.count : 0;
    totals.global_store_sectors += writes ? sectors.count : 0;
    if (shared_words.count == 0)
      return;
    const unsigned passes = passes_for(shared_words);
    const unsigned phases = std::max(width / bank_bytes, 1U);
    ++totals.shared_accesses;
    totals.shared_bank_conflicts += passes - std::min(phases, passes);
    if (passes == 1)
      return;
    // Hardware serves 8-byte accesses by half-warps and 16-byte ones by quarter-warps.
    std::array<Distinct, 4> words_of_phase;
    for_each_lane(shared_lanes,
                  [&](unsigned i) { words_of_phase[i * phases / warp_size].add(word_of_lane[i]); });
    for (const Distinct& words : words_of_phase)
      totals.shared_phase_conflicts += words.count == 0 ? 0 : passes_for(words) - 1;
  }

private:
  [[noreturn]] void fail(Status status, std::string_view problem, const std::string& place) const {
    violate_at(warp, instruction, lane, status,
               concat(problem, " ", noun(use), " of ", width, " bytes at ", place));
  }

  [[noreturn]] void fail_race(const Buffer& buffer, uint64_t address, Access rival) const {
    fail(Status::launch_failed, "race:",
         concat(buffer.describe(address), " conflicts with the ", noun(rival.use), " by thread ",
                thread_name(block, rival.thread),
                rival.time < block.start ? " of another block" : " of this block"));
  }

  uint8_t* locate_in(Buffer& buffer, uint64_t address, uint64_t horizon) {
    if (!buffer.holds(address, width))
      fail(Status::illegal_address, "out-of-bounds", buffer.describe(address));
    const uint64_t offset = address - buffer.address;
    const Order order{horizon, block.start, block.last_barrier, &warp.meetings[lane], &block.handovers};
    if (const auto rival =
            buffer.history.record(offset, width, {block.memory.clock, warp.first_thread + lane, use}, order))
      fail_race(buffer, address, *rival);
    if (needs_value && std::memchr(&buffer.written[offset], 0, width))
      fail(Status::launch_failed, "uninitialised", buffer.describe(address));
    if (writes)
      std::memset(&buffer.written[offset], 1, width);
    return &buffer.bytes[offset];
  }

  uint8_t* locate_global(uint64_t address, Space space) {
    if (!recent || !recent->holds(address, width))
      recent = block.memory.nearest(address);
    if (!recent)
      fail(Status::illegal_address, "illegal", hex(address) + ", which is not allocated device memory");
    if (recent->is_constant ? writes || space == Space::global : space == Space::constant)
      fail(Status::illegal_address, "wrong state space for a", recent->describe(address));
    if (!recent->is_constant) {
      warp.working |= Mask{1} << lane;
      sectors.add(address / sector_bytes);
    }
    if (block.footprint)
      block.footprint->add(address, width, writes);
    uint8_t* const bytes = locate_in(*recent, address, block.launch_start);
    if (needs_value && (use == Use::atomic_read || use == Use::atomic_write))
      block.handovers.take(address, warp.first_thread + lane, block.memory.clock);
    if (use == Use::atomic_write) {
      block.handovers.give(address, warp.first_thread + lane, block.start, warp.fences[lane]);
      block.handovers.give_all(address, block.start, block.last_barrier, block.shared_fences);
    }
    return bytes;
  }

  uint8_t* locate_shared(uint64_t address) {
    const uint64_t variable = address >> shared_slot_shift;
    if (variable >= block.shared.size() || !block.shared[variable])
      fail(Status::illegal_address, "illegal", hex(address) + ", which is not in a shared variable");
    shared_lanes |= Mask{1} << lane;
    shared_words.add(word_of_lane[lane] = address / bank_bytes);
    return locate_in(*block.shared[variable], address, block.start);
  }

  uint8_t* locate_local(uint64_t address) {
    auto& [bytes, written] = warp.local[lane];
    const auto place = [&] { return concat("offset ", static_cast<int64_t>(address), " of local memory"); };
    if (address > warp.local_top || address + width > std::min<uint64_t>(warp.local_top, bytes.size()))
      fail(Status::illegal_address, "out-of-bounds", place());
    // Compilers copy a struct in wide pieces, padding included, so one written byte is enough.
    if (needs_value && !std::memchr(&written[address], 1, width))
      fail(Status::launch_failed, "uninitialised", place());
    if (writes)
      std::memset(&written[address], 1, width);
    return &bytes[address];
  }

  uint8_t* locate_parameter(uint64_t address) const {
    const auto& parameters = block.launch.parameters;
    if (writes || address > parameters.size() || address + width > parameters.size())
      fail(Status::illegal_address, writes ? "illegal" : "out-of-bounds",
           concat("offset ", static_cast<int64_t>(address), " of the kernel's parameters"));
    return const_cast<uint8_t*>(&parameters[address]);
  }

  Warp& warp;
  Block& block;
  const Instruction& instruction;
  const Use use;
  const bool needs_value;
  const bool writes;
  const unsigned width;
  unsigned lane = 0;
  Buffer* recent = nullptr;
  Distinct sectors;
  Distinct shared_words;
  Mask shared_lanes = 0;
  Lanes word_of_lane;
};

} // namespace

Pointers access_memory(Warp& warp, const Instruction& instruction, Mask lanes, Use use, bool needs_value) {
  WarpAccess access(warp, instruction, use, needs_value);
  Pointers pointers;
  if (instruction.space == Space::parameter && instruction.base.bank == Bank::constants)
    pointers.fill(access.locate(std::countr_zero(lanes)));
  else
    for_each_lane(lanes, [&](unsigned lane) { pointers[lane] = access.locate(lane); });
  access.count_traffic();
  return pointers;
}

} // namespace perch::sim
