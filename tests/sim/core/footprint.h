#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <unordered_map>

namespace perch::sim {

/// The bytes, of the device or the host, that one launch, copy or fill read and wrote.
class Footprint {
public:
  void add(uint64_t address, uint64_t length, bool writes);

  /// A byte that both touched, and at least one wrote.
  std::optional<uint64_t> conflict_with(const Footprint& other) const;

private:
  static constexpr unsigned word_bits = 64;
  static constexpr unsigned page_words = 64;
  static constexpr unsigned page_bytes = page_words * word_bits;

  /// A bit for each byte.
  struct Page {
    std::array<uint64_t, page_words> touched{};
    std::array<uint64_t, page_words> written{};
  };

  std::unordered_map<uint64_t, Page> pages;
};

} // namespace perch::sim
