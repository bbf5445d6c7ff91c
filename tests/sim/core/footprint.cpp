#include "tests/sim/core/footprint.h"

#include <algorithm>
#include <bit>

namespace perch::sim {

void Footprint::add(uint64_t address, uint64_t length, bool writes) {
  Page* page = nullptr;
  for (const uint64_t end = address + length; address < end;) {
    if (!page || address % page_bytes == 0)
      page = &pages[address / page_bytes];
    const uint64_t first = address % word_bits;
    const uint64_t count = std::min(word_bits - first, end - address);
    const uint64_t bits = ~uint64_t{0} >> (word_bits - count) << first;
    const uint64_t word = address % page_bytes / word_bits;
    page->touched[word] |= bits;
    page->written[word] |= writes ? bits : 0;
    address += count;
  }
}

std::optional<uint64_t> Footprint::conflict_with(const Footprint& other) const {
  if (other.pages.size() < pages.size())
    return other.conflict_with(*this);
  for (const auto& [number, ours] : pages) {
    const auto found = other.pages.find(number);
    if (found == other.pages.end())
      continue;
    const Page& theirs = found->second;
    for (uint64_t i = 0; i < page_words; ++i)
      if (const uint64_t bits = (ours.written[i] & theirs.touched[i]) | (ours.touched[i] & theirs.written[i]))
        return number * page_bytes + i * word_bits + std::countr_zero(bits);
  }
  return std::nullopt;
}

} // namespace perch::sim
