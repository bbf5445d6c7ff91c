// When to specialise, and whether it was worth it. Plain data: the caller locks, and supplies every time.
#pragma once

#include "proto/tuning.h"

#include <array>

namespace perch {

/// A nest with more is never specialised.
inline constexpr std::size_t most_parameters = 16;

struct Parameters {
  std::array<std::int64_t, most_parameters> values{};
  std::size_t count = 0;

  std::span<const std::int64_t> span() const { return {values.data(), count}; }
  bool operator==(const Parameters&) const = default;
};

/// What calls with the same parameters must add up to.
struct Heat {
  std::uint64_t calls = 0;
  double seconds = 0;
};

/// The parameters that a region has seen lately. It allocates nothing.
struct Recent {
  struct Entry {
    Parameters parameters;
    Heat heat;
  };
  std::array<Entry, 8> entries{}; // The latest comes first.
  std::array<Parameters, most_specialisations> hot{};
  std::size_t hot_count = 0;
};

/// True for the call that makes its parameters hot: once for each set, and for no more sets than can have
/// code.
bool count_call(Recent& recent, const Parameters& parameters, double seconds, Heat enough);

/// Times of calls that took turns between a specialisation and the code that it would replace.
struct Trial {
  static constexpr std::size_t warm_up = 5;  // These pay for cold code, and for finding the best route.
  static constexpr std::size_t samples = 15; // Enough that one slow call cannot decide.

  struct Side {
    std::array<double, samples> seconds{};
    std::size_t calls = 0;
  };
  Side general;
  Side specialised;
};

/// `on_trial` until both sides have their samples.
Standing add_sample(Trial& trial, bool specialised, double seconds);

} // namespace perch
