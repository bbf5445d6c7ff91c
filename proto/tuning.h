// What measuring has found out about a nest, and how it travels: from a client to perchd, and from perchd to
// a worker.
#pragma once

#include "support/result.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perch {

enum class TunedRoute : std::uint32_t { gpu = 0, cpu = 1 };
enum class Standing : std::uint32_t { won = 0, on_trial = 1, lost = 2 };

const char* name_of(TunedRoute route);
const char* name_of(Standing standing);

/// Either choices that won for a size class, or a specialisation: code for one value of each parameter. The
/// first five fields identify it.
struct Tuning {
  std::string nest; // As in RegionInfo.
  TunedRoute route = TunedRoute::gpu;
  std::string device;     // The GPU's name, or the CPU's level, model and threads.
  std::string size_class; // "1024x1024x512"
  std::string parameters; // "1000,1000,500" for a specialisation, and otherwise empty.
  std::string choices;    // As text. A specialisation has none, and takes those of its size class.
  Standing standing = Standing::won;
  std::string function;                  // Where it was measured, for people.
  std::uint64_t default_nanoseconds = 0; // Medians for one call.
  std::uint64_t tuned_nanoseconds = 0;
  std::uint64_t created = 0; // A Unix time, set by the cache.

  bool is_specialisation() const { return !parameters.empty(); }
  bool operator==(const Tuning&) const = default;
};

/// For one nest on one device: the specialisations that have code, and those that are ever tried.
inline constexpr std::int64_t most_specialisations = 4;
inline constexpr std::int64_t most_specialisations_tried = 16;

struct TuningChange {
  std::vector<Tuning> forget; // Done first.
  std::vector<Tuning> store;
  std::string key; // Of the artifact to answer with. May be empty.
};

struct TuningReply {
  std::string error;         // One line, or empty.
  std::uint64_t changed = 0; // Rows.
  std::string artifact;      // Encoded, and up to date with the tunings. Empty if the cache cannot make it.
};

/// Fails for a row that no client of Perch's would make.
Result<> check_tuning(const Tuning& tuning);

std::string encode(const TuningChange& change);
std::string encode(const TuningReply& reply);
Result<TuningChange> decode_tuning_change(std::string_view bytes);
Result<TuningReply> decode_tuning_reply(std::string_view bytes);

/// The extents of the loops around a nest's deepest statement, each rounded to the nearest power of two. It
/// has a byte for each of the innermost eight.
enum class SizeClass : std::uint64_t {};

SizeClass size_class_of(std::span<const std::int64_t> extents);
std::string text_of(SizeClass size_class);
std::optional<SizeClass> parse_size_class(std::string_view text);

std::string parameters_text(std::span<const std::int64_t> values);
std::optional<std::vector<std::int64_t>> parse_parameters(std::string_view text);

} // namespace perch
