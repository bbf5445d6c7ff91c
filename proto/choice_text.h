// Choices as people write them:
//
//   block=16x16 tile=64x64 @smooth threads=4 @gemm.c:14 depth=8; unroll=4
//
// A word that starts with @ aims the settings after it, up to the next such word or semicolon.
// docs/choices.md lists the keys.
#pragma once

#include "proto/choices.h"
#include "support/result.h"

#include <string>
#include <string_view>
#include <vector>

namespace perch {

/// Which nests some choices are for.
struct Aim {
  std::string name;         // A function, or with a number also a source file. Empty means every nest.
  std::uint32_t number = 0; // A loop of that function, or a line of that file. 0 means the whole function.
  bool operator==(const Aim&) const = default;
};

struct AimedChoices {
  Aim aim;
  Choices choices;
  bool operator==(const AimedChoices&) const = default;
};

/// Safe on any bytes. Each aim comes once in the result, and the wider aims come first, so merging in order
/// lets the narrowest win.
Result<std::vector<AimedChoices>> parse_aimed_choices(std::string_view text);

/// One set, with no aim.
Result<Choices> parse_choices(std::string_view text);

/// What the parsers read back. Only the fields that are set appear.
std::string to_text(const Choices& choices);
std::string to_text(const Aim& aim);
std::string to_text(const std::vector<AimedChoices>& sets);

/// Each field that `winner` sets, and the rest from `base`. A size's three dimensions are one field.
Choices merge(Choices base, const Choices& winner);

/// Refuses sizes that fit no nest on any GPU. Two sets that pass may fail once they are merged.
Result<> check_choices(const Choices& choices);

} // namespace perch
